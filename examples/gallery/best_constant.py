"""The best constant k in Cîrtoaje's inequality (a² + b² + c²)² ≥ k·(a³b + b³c + c³a)."""

import sosproof as sos

program = sos.SOSProgram()
a, b, c = program.variables("a b c")
k = program.scalar("k")
square, cyclic = (a**2 + b**2 + c**2) ** 2, a**3 * b + b**3 * c + c**3 * a
program.require(square >= k * cyclic)
program.maximize(k)
solution = program.solve()

ones = {a: 1, b: 1, c: 1}
ceiling = solution[square.subs(ones)] / solution[cyclic.subs(ones)]
print(sos.verify(solution.certificate))
print(f"k = {solution[k]} is proved, and a = b = c shows that k is at most {ceiling}.")
