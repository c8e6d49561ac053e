#!/usr/bin/env python3
"""Prints the minimax coefficients in inline.cpp, lowest degree first, with each fit's error.

Each fit minimises max |weight(x) * (polynomial(x) - function(x))| by Remez's exchange on a grid.
The weight turns that difference into the relative error of the function's final result.
"""
import math
import struct
from decimal import Decimal, getcontext

getcontext().prec = 60
GRID = 1000


def solve(rows):
    """Gauss-Jordan elimination of an augmented matrix."""
    for i in range(len(rows)):
        rows[i:] = sorted(rows[i:], key=lambda row: -abs(row[i]))
        pivot = [value / rows[i][i] for value in rows[i]]
        rows = [[a - row[i] * b for a, b in zip(row, pivot)] for row in rows]
        rows[i] = pivot
    return [row[-1] for row in rows]


def peaks(errors, count):
    """The largest error of each run of one sign."""
    found = [0]
    for i, error in enumerate(errors):
        if (error > 0) != (errors[found[-1]] > 0):
            found.append(i)
        elif abs(error) > abs(errors[found[-1]]):
            found[-1] = i
    while len(found) > count:
        found.pop(0 if abs(errors[found[0]]) < abs(errors[found[-1]]) else -1)
    return found


def fit(name, terms, low, high, function, weight, single=True):
    angles = (math.pi * (i + 0.5) / GRID for i in range(GRID))
    xs = [Decimal(low + (high - low) * (1 - math.cos(angle)) / 2) for angle in angles]
    ys = [Decimal(function(x)) for x in xs]
    ws = [abs(Decimal(weight(x))) for x in xs]
    nodes = [(2 * i + 1) * GRID // (2 * terms + 3) for i in range(terms + 1)]
    for _ in range(12):
        rows = [[xs[n] ** k for k in range(terms)] + [(-1) ** i / ws[n], ys[n]]
                for i, n in enumerate(nodes)]
        result = solve(rows)[:-1]
        errors = [w * (sum(c * x**k for k, c in enumerate(result)) - y)
                  for x, y, w in zip(xs, ys, ws)]
        nodes = peaks(errors, terms + 1)
    if single:
        texts = ["%.9gF" % struct.unpack("f", struct.pack("f", c)) for c in result]
    else:
        texts = [repr(float(c)) for c in result]
    print("%s (%.1e): %s" % (name, max(map(abs, errors)), ", ".join(texts)))


def odd(function):
    """For f(x) = x (1 + s P(s)) with s = x^2: P, and its weight."""
    def ratio(s):
        return Decimal(function(s.sqrt())) / s.sqrt()
    return lambda s: (ratio(s) - 1) / s, lambda s: s / ratio(s)


def atanh(x):
    return ((1 + x) / (1 - x)).ln() / 2


EXP = lambda r: (r.exp() - 1 - r) / r**2, lambda r: r**2 / r.exp()
LN2 = Decimal(2).ln()

fit("atan", 7, 0, 1, *odd(math.atan))
fit("exp", 5, -0.3467, 0.3467, *EXP)
fit("exp, double", 10, -0.3467, 0.3467, *EXP, single=False)
fit("exp2", 6, -0.5, 0.5, lambda r: ((r * LN2).exp() - 1) / r, lambda r: r / (r * LN2).exp())
fit("log", 8, -0.293, 0.4143, lambda f: ((1 + f).ln() - f) / f**2, lambda f: f**2 / (1 + f).ln())
fit("log, double", 7, 0, 0.02944, *odd(atanh), single=False)
fit("sin", 3, 0, 0.83**2, *odd(math.sin))
fit("cos", 4, 0, 0.83**2, lambda s: (Decimal(math.cos(s.sqrt())) - 1) / s,
    lambda s: float(s) / math.cos(s.sqrt()))
fit("erf", 7, 0, 4, lambda a: math.log1p(-math.erf(a)) / float(a),
    lambda a: float(a) * math.erfc(a) / math.erf(a))
