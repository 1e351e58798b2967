/-! ## Polynomial arithmetic, proved correct here and then run by Lean's kernel -/

namespace SoS
noncomputable section
attribute [local instance] Semiring.natCast Ring.intCast

-- Lean's kernel is quick on `Nat` and slow on `Int` and on pattern matches. Hence `Z` and `rec`.

/-- The integer `a - b`. -/
structure Z where (a b : Nat)
def Z.of (k : Int) : Z := k.rec (⟨·, 0⟩) (⟨0, Nat.succ ·⟩)
def Z.add (x y : Z) : Z := ⟨x.a.add y.a, x.b.add y.b⟩
def Z.mul (x y : Z) : Z := ⟨(x.a.mul y.a).add (x.b.mul y.b), (x.a.mul y.b).add (x.b.mul y.a)⟩
def Z.abs (k : Int) : Z := ⟨k.natAbs, 0⟩

/-- At the point `x :: v`, `node a b` is `a(v) + x * b(x :: v)`. -/
inductive P | nil | int (k : Z) | node (a b : P)
export P (nil node)

/-- One side of a relation, in the shape in which the theorem writes it. -/
inductive E | nat (n : Nat) | frac (p q : Nat) | var (i : Nat) | pow (i k : Nat)
  | mul (a b : E) | add (a b : E)

def pos (n : Nat) : P := .int ⟨n, 0⟩
def neg (n : Nat) : P := .int ⟨0, n⟩
def scale (k : Z) (p : P) : P := p.rec nil (fun j => .int (k.mul j)) fun _ _ a b => node a b
def add (p : P) : P → P := p.rec (fun q => q)
  (fun k q => q.rec (.int k) (fun j => .int (k.add j)) fun _ d c _ => node c d)
  fun a b f g q => q.rec (node a b) (fun _ => node (f q) b) fun c d _ _ => node (f c) (g d)
/-- `short` if `p` is `nil`, and otherwise `long`. It spares the work on absent terms. -/
def skip (p short long : P) : P := p.rec short (fun _ => long) fun _ _ _ _ => long
def lift (f : P → P) (q : P) : P :=
  q.rec nil (fun j => node (f (.int j)) nil) fun c _ _ d => node (skip c nil (f c)) d
def mul (p : P) : P → P := p.rec (fun _ => nil) scale fun a b f g q =>
  skip a (node nil (g q)) (skip b (lift f q) (add (lift f q) (node nil (g q))))
def subst (p : P) : List P → P := p.rec (fun _ => nil) (fun k _ => .int k)
  fun _ _ f g z => add (f z.tail) (mul (z.headD nil) (g z))
def zero (p : P) : Bool := p.rec true (fun k => k.a.beq k.b) fun _ _ a b => a.rec false b
def same (p q : P) : Bool := zero (add p (scale ⟨0, 1⟩ q))
def X (i : Nat) : P := i.rec (node nil (pos 1)) fun _ x => node x nil
def power (p : P) (k : Nat) : P := k.rec (pos 1) fun _ q => mul p q

/-- `k * Σ l[j] * z[j]` -/
def linear (k : Z) (l : List Int) : P := l.rec nil fun c _ p => node p (.int (k.mul (.of c)))
/-- `w * (Σ l[j] * z[j])^2` -/
def square (w : Z) (l : List Int) : P := l.rec nil fun c l p =>
  node p (node (linear ((w.add w).mul (.of c)) l) (.int ((w.mul (.of c)).mul (.of c))))
def diagonal (r : List Int) : P := r.rec nil fun c _ p => node p (node nil (.int (.abs c)))
def mass (r : List Int) : Z := r.rec ⟨0, 0⟩ fun c _ m => (Z.abs c).add m
/-- Row `i` is `w * (Σ l[j] * z[i+j])^2 + Σ |r[j]| * (z[i] + sign r[j] * z[i+j])^2`. -/
structure Row where (w : Nat) (l r : List Int)
def gram (rows : List Row) : P := rows.rec nil fun t _ p =>
  add (add (square ⟨t.w, 0⟩ t.l) (node p nil))
    (add (diagonal t.r) (node nil (add (linear ⟨2, 0⟩ t.r) (node nil (.int (mass t.r))))))

/-- `d * e`, if `d` clears the denominators. -/
def E.times (e : E) : Nat → P := e.rec (fun n d => pos (d * n)) (fun p q d => pos (d / q * p))
  (fun i d => scale ⟨d, 0⟩ (X i)) (fun i k d => scale ⟨d, 0⟩ (power (X i) k))
  (fun _ _ a b d => SoS.mul (a d) (b 1)) fun _ _ a b d => SoS.add (a d) (b d)
def E.clears (e : E) : Nat → Bool := e.rec (fun _ _ => true) (fun _ q d => 0 < q && d % q == 0)
  (fun _ _ => true) (fun _ _ _ => true) (fun _ _ a b d => a d && b 1) fun _ _ a b d => a d && b d
def states (l r : E) (d : Nat) (p : P) : Bool :=
  0 < d && l.clears d && r.clears d && same (l.times d) (add (r.times d) p)

variable {K : Type u} [Field K]

def Z.val (k : Z) : K := k.a - k.b
theorem Z.val_add (x y : Z) : (x.add y).val = (x.val + y.val : K) := by
  simp only [val, add, Nat.add_eq, Semiring.natCast_add]; grobner
theorem Z.val_mul (x y : Z) : (x.mul y).val = (x.val * y.val : K) := by
  simp only [val, mul, Nat.add_eq, Nat.mul_eq, Semiring.natCast_add, Semiring.natCast_mul]; grobner
theorem Z.val_pos (n : Nat) : (mk n 0).val = (n : K) := by
  simp only [val, Semiring.natCast_zero, Ring.sub_eq_add_neg, AddCommGroup.neg_zero,
    Semiring.add_zero]
theorem Z.val_neg (n : Nat) : (mk 0 n).val = -(n : K) := by
  simp only [val, Semiring.natCast_zero, Ring.sub_eq_add_neg, AddCommMonoid.zero_add]

def ev (v : List K) : P → K
  | .nil => 0
  | .int k => k.val
  | .node a b => ev v.tail a + v.headD 0 * ev v b
def E.at (v : List K) (e : E) : K := e.rec (fun n => OfNat.ofNat n)
  (fun p q => OfNat.ofNat p / OfNat.ofNat q) (v.getD · 0) (v.getD · 0 ^ ·)
  (fun _ _ a b => a * b) fun _ _ a b => a + b

theorem ev_scale (v : List K) (k p) : ev v (scale k p) = k.val * ev v p := by
  induction p generalizing v with
  | nil => exact (Semiring.mul_zero _).symm
  | int j => exact Z.val_mul k j
  | node a b f g => show ev v (node (scale k a) (scale k b)) = _; simp only [ev, f, g]; grobner
theorem ev_add (v : List K) (p q) : ev v (add p q) = ev v p + ev v q := by
  induction p generalizing v q with
  | nil => exact (AddCommMonoid.zero_add _).symm
  | int k => induction q generalizing v with
    | nil => exact (Semiring.add_zero _).symm
    | int j => exact Z.val_add k j
    | node c d f => show ev v (node (add (.int k) c) d) = _; simp only [ev, f, Semiring.add_assoc]
  | node a b f g => cases q with
    | nil => exact (Semiring.add_zero _).symm
    | int j => show ev v (node (add a (.int j)) b) = _; simp only [ev, f]; grobner
    | node c d => show ev v (node (add a c) (add b d)) = _; simp only [ev, f, g]; grobner
theorem ev_skip (v : List K) {p short long} {x : K} (h : p = nil → ev v short = x)
    (g : ev v long = x) : ev v (skip p short long) = x := by
  cases p with
  | nil => exact h rfl
  | _ => exact g
theorem ev_lift (v : List K) {f c} (h : ∀ q, ev v.tail (f q) = c * ev v.tail q) (q) :
    ev v (lift f q) = c * ev v q := by
  induction q with
  | nil => exact (Semiring.mul_zero _).symm
  | int j => show ev v (node (f _) nil) = _; simp only [ev, h, Semiring.mul_zero, Semiring.add_zero]
  | node a b _ g =>
    show ev v.tail (skip a nil (f a)) + _ * ev v (lift f b) = _
    rw [ev_skip v.tail (fun h => by rw [h]; exact (Semiring.mul_zero _).symm) (h a), g, ev]; grobner
theorem ev_mul (v : List K) (p q) : ev v (mul p q) = ev v p * ev v q := by
  induction p generalizing v q with
  | nil => exact (Semiring.zero_mul _).symm
  | int k => exact ev_scale v k q
  | node a b f g =>
    have low := ev_lift v (f v.tail) q
    have high : ev v (node nil (mul b q)) = v.headD 0 * ev v b * ev v q := by
      simp only [ev, g, AddCommMonoid.zero_add, Semiring.mul_assoc]
    refine ev_skip v (fun h => high.trans ?_) (ev_skip v (fun h => low.trans ?_) ?_)
    · simp only [h, ev, AddCommMonoid.zero_add]
    · simp only [h, ev, Semiring.mul_zero, Semiring.add_zero]
    · exact (ev_add v (lift (mul a) q) (node nil (mul b q))).trans
        (by rw [low, high]; exact (Semiring.right_distrib ..).symm)
theorem ev_subst (v : List K) (p z) : ev v (subst p z) = ev (z.map (ev v)) p := by
  induction p generalizing z with
  | node a b f g =>
    show ev v (add (subst a z.tail) (mul (z.headD nil) (subst b z))) = _
    rw [ev_add, ev_mul, f, g]; cases z <;> rfl
  | _ => rfl
theorem ev_zero (v : List K) (p) (h : zero p) : ev v p = 0 := by
  induction p generalizing v with
  | nil => rfl
  | int k => rw [ev, Z.val, Nat.eq_of_beq_eq_true h, AddCommGroup.sub_self]
  | node a b f g =>
    have h : zero a ∧ zero b := by
      change (zero a).rec false (zero b) = true at h
      revert h; cases zero a <;> simp
    simp only [ev, f _ h.1, g _ h.2, Semiring.mul_zero, Semiring.add_zero]
theorem minus (v : List K) (p) : ev v (scale ⟨0, 1⟩ p) = -ev v p := by
  rw [ev_scale, Z.val_neg, Semiring.natCast_one, Ring.neg_mul, Semiring.one_mul]
theorem ev_pos (v : List K) (n) : ev v (pos n) = n := Z.val_pos n
theorem ev_same (v : List K) {p q} (h : same p q) : ev v p = ev v q := by
  have := ev_zero v _ h
  rw [ev_add, minus] at this; grobner
theorem ev_X (v : List K) (i) : ev v (X i) = v.getD i 0 := by
  induction i generalizing v with
  | zero =>
    show 0 + v.headD 0 * ev v (pos 1) = _
    rw [ev_pos, Semiring.natCast_one, Semiring.mul_one, AddCommMonoid.zero_add]; cases v <;> rfl
  | succ i f =>
    show ev v.tail (X i) + _ * 0 = _
    rw [f, Semiring.mul_zero, Semiring.add_zero]; cases v <;> rfl
theorem ev_power (v : List K) (p) (k : Nat) : ev v (power p k) = ev v p ^ k := by
  induction k with
  | zero => exact (ev_pos v 1).trans (Semiring.natCast_one.trans (Semiring.pow_zero _).symm)
  | succ k f => rw [Semiring.pow_succ, ← f, CommSemiring.mul_comm]; exact ev_mul ..
def dot (v : List K) : List Int → K
  | [] => 0
  | c :: l => (Z.of c).val * v.headD 0 + dot v.tail l
theorem ev_linear (v : List K) (k l) : ev v (linear k l) = k.val * dot v l := by
  induction l generalizing v with
  | nil => exact (Semiring.mul_zero _).symm
  | cons c l f =>
    show ev v (node (linear k l) (.int _)) = _
    simp only [ev, f, dot, Z.val_mul]; grobner
theorem ev_square (v : List K) (w l) : ev v (square w l) = w.val * dot v l ^ 2 := by
  induction l generalizing v with
  | nil => show (0 : K) = _ * 0 ^ 2; rw [Semiring.pow_two, Semiring.mul_zero, Semiring.mul_zero]
  | cons c l f =>
    show ev v (node (square w l) (node (linear _ l) (.int _))) = _
    simp only [ev, f, dot, ev_linear, Z.val_mul, Z.val_add]; grobner

variable [LE K] [LT K] [LawfulOrderLT K] [IsLinearOrder K] [OrderedRing K]
open OrderedRing OrderedAdd Field.IsOrdered

theorem sum_nonneg {a b : K} (f : 0 ≤ a) (g : 0 ≤ b) : 0 ≤ a + b := by
  have := add_le_add f g; rwa [Semiring.add_zero] at this
theorem weighted (w : Nat) (a : K) : 0 ≤ (Z.mk w 0).val * a ^ 2 :=
  mul_nonneg (Z.val_pos (K := K) w ▸ natCast_nonneg) sq_nonneg
theorem dominant (v : List K) (x : K) (r) :
    0 ≤ ev v (diagonal r) + x * (ev v (linear ⟨2, 0⟩ r) + x * (mass r).val) := by
  induction r generalizing v with
  | nil =>
    show 0 ≤ 0 + x * (0 + x * (Z.mk 0 0).val)
    simp only [Z.val_pos, Semiring.natCast_zero, Semiring.mul_zero, Semiring.add_zero, le_refl]
  | cons c r f =>
    have plus := sum_nonneg (f v.tail) (weighted c.natAbs (x + v.headD 0))
    have less := sum_nonneg (f v.tail) (weighted c.natAbs (x - v.headD 0))
    show 0 ≤ ev v (node (diagonal r) (node nil (.int (.abs c))))
      + x * (ev v (node (linear _ r) (.int _)) + x * ((Z.abs c).add (mass r)).val)
    simp only [ev, Z.val_add, Z.val_mul, Z.abs, Z.val_pos, ← Semiring.ofNat_eq_natCast 2] at plus less ⊢
    obtain h | h : (Z.of c).val = (c.natAbs : K) ∨ (Z.of c).val = -(c.natAbs : K) := by
      cases c
      · exact .inl (Z.val_pos _)
      · exact .inr (Z.val_neg _)
    · exact Eq.subst (by rw [h]; grobner) plus
    · exact Eq.subst (by rw [h]; grobner) less
theorem gram_nonneg (v : List K) (rows) : 0 ≤ ev v (gram rows) := by
  induction rows generalizing v with
  | nil => exact le_refl _
  | cons t rows f =>
    show 0 ≤ ev v (add (add _ (node (gram rows) _)) _)
    simp only [ev_add, ev, ev_square, Semiring.mul_zero, Semiring.add_zero, AddCommMonoid.zero_add]
    exact sum_nonneg (sum_nonneg (weighted ..) (f _)) (dominant ..)
theorem ev_times (v : List K) (e : E) (d) (h : e.clears d) : ev v (e.times d) = d * e.at v := by
  induction e generalizing d with
  | nat n =>
    exact (ev_pos ..).trans (by rw [Semiring.natCast_mul, ← Semiring.ofNat_eq_natCast n]; rfl)
  | frac p q =>
    have h := Bool.and_eq_true_iff.mp h
    have positive := pos_natCast_of_pos (R := K) q (of_decide_eq_true h.1)
    show ev v (pos (d / q * p)) = d * (OfNat.ofNat p / OfNat.ofNat q)
    rw [ev_pos, Semiring.natCast_mul, Semiring.ofNat_eq_natCast p, Semiring.ofNat_eq_natCast q,
      Field.natCast_div_of_dvd (Nat.dvd_of_mod_eq_zero (eq_of_beq h.2)) (Preorder.ne_of_gt positive),
      Field.div_mul, Field.mul_div]
  | var i => exact (ev_scale ..).trans (by rw [Z.val_pos, ev_X]; rfl)
  | pow i k => exact (ev_scale ..).trans (by rw [Z.val_pos, ev_power, ev_X]; rfl)
  | mul a b f g =>
    have h := Bool.and_eq_true_iff.mp h
    refine (ev_mul v (a.times d) (b.times 1)).trans ?_
    rw [f d h.1, g 1 h.2, Semiring.natCast_one, Semiring.one_mul]; exact Semiring.mul_assoc ..
  | add a b f g =>
    have h := Bool.and_eq_true_iff.mp h
    refine (ev_add v (a.times d) (b.times d)).trans ?_
    rw [f d h.1, g d h.2]; exact (Semiring.left_distrib ..).symm

/-! ## The rules of proof -/

structure Eq0 (v : List K) (p : P) : Prop where out : ev v p = 0
structure Ne0 (v : List K) (p : P) : Prop where out : ev v p ≠ 0
structure Ge0 (v : List K) (p : P) : Prop where out : 0 ≤ ev v p
structure Gt0 (v : List K) (p : P) : Prop where out : 0 < ev v p

variable {v : List K} {p c : P}

theorem positive (v : List K) (k : Nat) (h : Nat.ble 1 k) : Gt0 v (pos k) :=
  ⟨ev_pos v k ▸ pos_natCast_of_pos k (Nat.le_of_ble_eq_true h)⟩
theorem squares (v : List K) (z rows) : Ge0 v (subst (gram rows) z) :=
  ⟨ev_subst v .. ▸ gram_nonneg ..⟩
theorem nothing (v : List K) : Eq0 v nil := ⟨rfl⟩
theorem Eq0.ge (f : Eq0 v p) : Ge0 v p := ⟨f.out ▸ le_refl _⟩
theorem Gt0.ge (f : Gt0 v p) : Ge0 v p := ⟨Preorder.le_of_lt f.out⟩
theorem Gt0.ne (f : Gt0 v p) : Ne0 v p := ⟨Preorder.ne_of_gt f.out⟩
theorem Ne0.sq (f : Ne0 v p) : Gt0 v (mul p p) :=
  ⟨by rw [ev_mul, ← Semiring.pow_two]; exact sq_pos f.out⟩
theorem Eq0.times (f : Eq0 v p) (c) : Eq0 v (mul p c) := ⟨by rw [ev_mul, f.out, Semiring.zero_mul]⟩
theorem Ge0.times (f : Ge0 v p) (g : Ge0 v c) : Ge0 v (mul p c) :=
  ⟨ev_mul v .. ▸ mul_nonneg f.out g.out⟩
theorem Gt0.times (f : Gt0 v p) (g : Gt0 v c) : Gt0 v (mul p c) :=
  ⟨ev_mul v .. ▸ mul_pos f.out g.out⟩
theorem Ne0.times (f : Ne0 v p) (g : Ne0 v c) : Ne0 v (mul p c) :=
  ⟨fun h => (Field.of_mul_eq_zero (ev_mul v p c ▸ h)).elim f.out g.out⟩
theorem Eq0.plus (f : Eq0 v p) (g : Eq0 v c) : Eq0 v (add p c) :=
  ⟨by rw [ev_add, f.out, g.out, Semiring.add_zero]⟩
theorem Ge0.plus (f : Ge0 v p) (g : Ge0 v c) : Ge0 v (add p c) :=
  ⟨ev_add v .. ▸ sum_nonneg f.out g.out⟩
theorem Gt0.plus (f : Gt0 v p) (g : Ge0 v c) : Gt0 v (add p c) := ⟨by
  have := add_le_right (ev v p) g.out
  rw [Semiring.add_zero, ← ev_add] at this; exact Preorder.lt_of_lt_of_le f.out this⟩
theorem Ne0.neg (f : Ne0 v p) : Ne0 v (scale ⟨0, 1⟩ p) :=
  ⟨fun h => f.out ((AddCommGroup.neg_eq_zero _).mp (minus v p ▸ h))⟩

-- Each concludes about `q` from `p = c * q`. The kernel checks that identity.
theorem Eq0.cancel (f : Eq0 v p) (g : Ne0 v c) (q) (h : same p (mul c q)) : Eq0 v q :=
  ⟨(Field.of_mul_eq_zero (by rw [← ev_mul, ← ev_same v h, f.out])).resolve_left g.out⟩
theorem Ne0.cancel (f : Ne0 v p) (_ : Ne0 v c) (q) (h : same p (mul c q)) : Ne0 v q :=
  ⟨fun z => f.out (by rw [ev_same v h, ev_mul, z, Semiring.mul_zero])⟩
theorem Ge0.cancel (f : Ge0 v p) (g : Gt0 v c) (q) (h : same p (mul c q)) : Ge0 v q :=
  ⟨(mul_le_mul_iff_of_pos_left g.out).mp (by
    rw [Semiring.mul_zero, ← ev_mul, ← ev_same v h]; exact f.out)⟩
theorem Gt0.cancel (f : Gt0 v p) (g : Gt0 v c) (q) (h : same p (mul c q)) : Gt0 v q :=
  ⟨(mul_lt_mul_iff_of_pos_left g.out).mp (by
    rw [Semiring.mul_zero, ← ev_mul, ← ev_same v h]; exact f.out)⟩
theorem split (v : List K) (p) {goal : Prop} (below : Gt0 v (scale ⟨0, 1⟩ p) → goal)
    (on : Eq0 v p → goal) (above : Gt0 v p → goal) : goal :=
  match LinearOrder.trichotomy (ev v p) 0 with
  | .inl h => below ⟨minus v p ▸ neg_pos_iff.mpr h⟩
  | .inr (.inl h) => on ⟨h⟩
  | .inr (.inr h) => above ⟨h⟩

/-- A relation between `l` and `r` is a sign of `p = d * (l - r)`. -/
theorem reading (v : List K) (l r : E) (d p) (h : states l r d p) :
    (Eq0 v p ↔ l.at v = r.at v) ∧ (Ne0 v p ↔ l.at v ≠ r.at v) ∧
    (Ge0 v p ↔ l.at v ≥ r.at v) ∧ (Gt0 v p ↔ l.at v > r.at v) := by
  simp only [states, Bool.and_eq_true, decide_eq_true_eq] at h
  have e := ev_same v h.2
  have d0 := pos_natCast_of_pos (R := K) d h.1.1.1
  rw [ev_add, ev_times v l d h.1.1.2, ev_times v r d h.1.2] at e
  have e : ev v p = d * l.at v - d * r.at v := by
    rw [e, Semiring.add_comm, AddCommGroup.add_sub_cancel]
  have ge : 0 ≤ ev v p ↔ l.at v ≥ r.at v := by rw [e, sub_nonneg_iff, mul_le_mul_iff_of_pos_left d0]
  have gt : 0 < ev v p ↔ l.at v > r.at v := by rw [e, sub_pos_iff, mul_lt_mul_iff_of_pos_left d0]
  have eq : ev v p = 0 ↔ l.at v = r.at v := by
    rw [e, AddCommGroup.sub_eq_zero_iff]
    exact ⟨fun h => le_antisymm ((mul_le_mul_iff_of_pos_left d0).mp (h ▸ le_refl _))
      ((mul_le_mul_iff_of_pos_left d0).mp (h ▸ le_refl _)), congrArg _⟩
  exact ⟨⟨(eq.mp ·.out), (⟨eq.mpr ·⟩)⟩, ⟨(mt eq.mpr ·.out), (⟨mt eq.mp ·⟩)⟩,
    ⟨(ge.mp ·.out), (⟨ge.mpr ·⟩)⟩, ⟨(gt.mp ·.out), (⟨gt.mpr ·⟩)⟩⟩
theorem absurd (f : Ge0 v p) (h : same p (neg 1)) : False := by
  have := f.out
  rw [ev_same v h, neg, ev, Z.val_neg, Semiring.natCast_one] at this
  exact Preorder.not_ge_of_lt neg_one_lt_zero this

attribute [irreducible] scale add mul subst gram same states
end
end SoS
