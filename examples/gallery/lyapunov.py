"""A Lyapunov function and a region of attraction for the reversed Van der Pol oscillator."""

import sosproof as sos


def rate(V):
    """dV/dt along x' = −y, y' = x + (x² − 1)·y."""
    return V.diff("x") * "-y" + V.diff("y") * "x + (x**2 - 1)*y"


# Any V that is positive, and falls, near the origin.
search = sos.SOSProgram()
candidate = search.polynomial("V", "x y", degree=2, min_degree=2)
search.require(candidate >= "x**2 + y**2")
search.require(-rate(candidate) >= "x**2 + y**2", assume="x**2 + y**2 <= 1/2")
V = search.solve()[candidate]

# Where V < level, away from the origin, this makes −s·dV/dt positive. So V falls there.
growth = sos.SOSProgram()
level, s = growth.scalar("level"), growth.sos_polynomial("s", "x y", degree=4)
growth.require_sos((V - level) * "(x**2 + y**2)**2" - s * rate(V))
growth.maximize(level)
solution = growth.solve()

print(f"V = {V}")
print(f"Every trajectory that starts where V < {float(solution.value):.5f} tends to the origin.")
print("checked by the kernel:", sos.verify(solution.certificate).kind)
