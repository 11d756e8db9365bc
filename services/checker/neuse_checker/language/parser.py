"""Reads formulas. From loosest to tightest: IMPLIES, THEN, UNTIL, OR, AND, then the unary operators."""

from __future__ import annotations

import re
from typing import NamedTuple, NoReturn

from neuse.errors import BadInput
from neuse_checker.language.formula import (
    Always,
    And,
    Edge,
    Eventually,
    Formula,
    Implies,
    Next,
    Not,
    Or,
    Proposition,
    Then,
    Until,
    Window,
    children,
)
from neuse_checker.limits import MAX_CHARACTERS, MAX_NESTING, MAX_SECONDS

BINARY = ("IMPLIES", "THEN", "UNTIL", "OR", "AND")
_TOKEN = re.compile(
    r"""(?P<quoted> "(?:\\.|[^"\\])*" | [“”„](?:\\.|[^"“”\\])*["“”] )
      | (?P<number> [0-9]+\.?[0-9]* | \.[0-9]+ )
      | (?P<word> [^\W\d]+ )
      | (?P<sign> [^\s\ufeff] )""",
    re.VERBOSE | re.DOTALL,
)
_DASHES = ("-", "\N{EN DASH}", "\N{MINUS SIGN}")
_CONTEXT_CHARACTERS = 30


class _Token(NamedTuple):
    kind: str
    text: str
    position: int


def read_formula(text: str) -> Formula:
    if not text.strip():
        raise BadInput("The formula is empty.")
    if len(text) > MAX_CHARACTERS:
        raise BadInput(f"The formula has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}.")
    reader = _Reader(text)
    formula = reader.binary()
    if reader.token.kind != "end":
        reader.fail("expected AND, OR, IMPLIES, UNTIL, THEN or the end")
    level = [formula]
    for _ in range(MAX_NESTING + 1):
        level = [child for part in level for child in children(part)]
    if level:
        _refuse_nesting()
    return formula


def _refuse_nesting() -> NoReturn:
    raise BadInput(f"The formula is nested more than {MAX_NESTING} deep, which is the limit.")


class _Reader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.upcoming = (_Token(str(found.lastgroup), found[0], found.start()) for found in _TOKEN.finditer(text))
        self.parentheses = self.operators = 0  # open at this point; counted before they can exhaust the stack
        self.advance()

    def advance(self) -> None:
        self.token = next(self.upcoming, _Token("end", "", len(self.text.rstrip())))

    def take(self, *words: str) -> bool:
        if found := self.token.text.upper() in words:
            self.advance()
        return found

    def expect(self, sign: str) -> None:
        if not self.take(sign):
            self.fail(f"expected '{sign}'")

    def fail(self, reason: str, position: int | None = None) -> NoReturn:
        position = self.token.position if position is None else position
        start, end = max(position - _CONTEXT_CHARACTERS, 0), position + _CONTEXT_CHARACTERS
        place = f"{'...' * (start > 0)}{self.text[start:position]} >>>{self.text[position:end]}"
        place = " ".join(place.split()) + "..." * (end < len(self.text))
        raise BadInput(f"The formula has a syntax error at character {position + 1}, `{place}`: {reason}.")

    def binary(self, loosest: int = 0) -> Formula:
        formula = self.unary()
        while (word := self.token.text.upper()) in BINARY[loosest:]:
            operands = [formula]
            while self.take(word):
                operands.append(self.binary(BINARY.index(word) + 1))
            formula = _combine(word, operands)
        return formula

    def unary(self) -> Formula:
        token, word = self.token, self.token.text.upper()
        if token.kind == "quoted":
            text = re.sub(r"\\(.)", r"\1", token.text[1:-1], flags=re.DOTALL)
            if not text.strip():
                self.fail("this proposition is empty")
            self.advance()
            return Proposition(text)
        if self.take("("):
            self.parentheses += 1
            if self.parentheses > MAX_NESTING:
                _refuse_nesting()
            formula = self.binary()
            self.expect(")")
            self.parentheses -= 1
            return formula
        if not self.take("NOT", "NEXT", "ALWAYS", "EVENTUALLY"):
            unclosed = token.text in ('"', "“", "”", "„")
            self.fail("this quote is never closed" if unclosed else "expected a proposition in double quotes")
        window = self.window() if word in ("ALWAYS", "EVENTUALLY") and self.take("[") else None
        self.operators += 1
        if self.operators > MAX_NESTING:
            _refuse_nesting()
        operand = self.unary()
        self.operators -= 1
        if word in ("NOT", "NEXT"):
            return Not(operand) if word == "NOT" else Next(operand)
        return Always(operand, window) if word == "ALWAYS" else Eventually(operand, window)

    def window(self) -> Window:
        position = self.token.position
        start = self.edge()
        self.expect(",")
        end = self.edge()
        self.expect("]")
        if start != end and start.share >= end.share and start.seconds >= end.seconds:
            self.fail("this window ends before it starts", position)
        return Window(start, end)

    def edge(self) -> Edge:
        if self.take("END"):
            if not self.take(*_DASHES):
                return Edge(1, 0)
            before = self.amount()
            return Edge(1 - before.share, -before.seconds)
        return self.amount()

    def amount(self) -> Edge:
        token = self.token
        if token.kind != "number":
            self.fail("expected a time such as 2.5s, 40%, end or end-1s")
        number = float(token.text)
        self.advance()
        if self.take("%"):
            if number > 100:
                self.fail("a share cannot pass 100%", token.position)
            return Edge(number / 100, 0)
        if not self.take("S") and number:
            self.fail("expected the unit, s or %")
        if number > MAX_SECONDS:
            self.fail(f"a time cannot pass {MAX_SECONDS:,} s", token.position)
        return Edge(0, number)


def _combine(word: str, operands: list[Formula]) -> Formula:
    if word == "THEN":
        return Then(tuple(operands))
    if word in ("AND", "OR"):
        return And(tuple(operands)) if word == "AND" else Or(tuple(operands))
    formula = operands.pop()
    for left in reversed(operands):
        formula = Until(left, formula) if word == "UNTIL" else Implies(left, formula)
    return formula
