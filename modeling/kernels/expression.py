"""Reads a kernel from text such as `0.7*rbf + 0.3*poly(degree=2)`. Nothing is ever evaluated."""

import ast
import difflib
import re
import warnings
from dataclasses import dataclass, fields
from typing import Any

from plantroom.modeling.kernels.algebra import Kernel, Normalized
from plantroom.modeling.kernels.basic import (
    BasicKernel,
    Gaussian,
    Laplacian,
    Linear,
    Polynomial,
    Sigmoid,
    check_parameter,
)

MAX_LENGTH = 5000
MAX_DEPTH = 40
MAX_TERMS = 32

_BASIC: dict[str, type[BasicKernel]] = {
    "linear": Linear,
    "poly": Polynomial,
    "polynomial": Polynomial,
    "rbf": Gaussian,
    "gaussian": Gaussian,
    "laplacian": Laplacian,
    "sigmoid": Sigmoid,
}
_EXAMPLE = "For example: 0.7*rbf + 0.3*poly(degree=2)"
_TOO_DEEP = f"It nests more than {MAX_DEPTH} deep. Simplify it."
_SHOWN_EACH_SIDE = 60


class KernelSyntaxError(ValueError):
    """A malformed kernel expression. The message shows the place with a caret."""

    def __init__(self, cause: str, text: str, position: int) -> None:
        super().__init__(cause, text, position)
        self.cause, self.text, self.position = cause, text, position

    def __str__(self) -> str:
        start = max(0, self.position - _SHOWN_EACH_SIDE)
        shown = self.text[start : self.position + _SHOWN_EACH_SIDE]
        printable = "".join(letter if letter.isprintable() else "?" for letter in shown)
        caret = " " * (self.position - start) + "^"
        return f"Kernel, character {self.position + 1}: {self.cause}\n  {printable}\n  {caret}"


def parse_kernel(text: str) -> Kernel:
    """The kernel that the text describes, or KernelSyntaxError."""
    if len(text) > MAX_LENGTH:
        raise KernelSyntaxError(
            f"It is over {MAX_LENGTH} characters. Shorten it.", text, MAX_LENGTH
        )
    line = re.sub(r"\s", " ", text).strip()
    reader = _Reader(line)
    return reader.kernel(reader.tree(), depth=0)


@dataclass
class _Reader:
    text: str
    terms: int = 0

    def error(self, cause: str, node: ast.expr | ast.keyword) -> KernelSyntaxError:
        return KernelSyntaxError(cause, self.text, node.col_offset)

    def tree(self) -> ast.expr:
        # This leaves ASCII alone, so ast's byte offsets are positions, and no comments or strings.
        if stray := re.search(r"[^A-Za-z0-9_.,=+*() -]", self.text):
            cause = f"{stray[0]!r} has no meaning here. {_EXAMPLE}"
            raise KernelSyntaxError(cause, self.text, stray.start())
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.text, mode="eval").body
        except SyntaxError as error:
            position = error.offset - 1 if error.offset else len(self.text)
            cause = "This bracket is not closed." if "never closed" in error.msg else ""
            cause = cause or f"The expression cannot be read from here on. {_EXAMPLE}"
            raise KernelSyntaxError(cause, self.text, position) from None
        except (RecursionError, MemoryError):
            raise KernelSyntaxError(_TOO_DEEP, self.text, 0) from None

    def kernel(self, node: ast.expr, depth: int) -> Kernel:
        if depth > MAX_DEPTH:
            raise self.error(_TOO_DEEP, node)
        match node:
            case ast.Name():
                return self.call(node, [], [], depth)
            case ast.Call(func=ast.Name() as name):
                return self.call(name, node.args, node.keywords, depth)
            case ast.BinOp(op=ast.Add()):
                return self.kernel(node.left, depth + 1) + self.kernel(node.right, depth + 1)
            case ast.BinOp(op=ast.Mult()):
                return self.product(node, depth + 1)
            case ast.BinOp():
                after = node.left.end_col_offset or 0
                position = len(self.text) - len(self.text[after:].lstrip(") "))
                raise KernelSyntaxError("Kernels combine with + and * only.", self.text, position)
        raise self.error(f"A kernel is needed here. {_EXAMPLE}", node)

    def product(self, node: ast.BinOp, depth: int) -> Kernel:
        for factor, other in (node.left, node.right), (node.right, node.left):
            if (weight := _number(factor)) is not None:
                kernel = self.kernel(other, depth)
                try:
                    return weight * kernel
                except (ValueError, OverflowError):
                    raise self.error("A weight must be positive and finite.", factor) from None
        return self.kernel(node.left, depth) * self.kernel(node.right, depth)

    def call(
        self, name: ast.Name, arguments: list[ast.expr], keywords: list[ast.keyword], depth: int
    ) -> Kernel:
        if name.id.lower() in ("normalized", "normalised"):
            if len(arguments) != 1 or keywords:
                raise self.error("normalized takes one kernel, as in normalized(poly).", name)
            return Normalized(self.kernel(arguments[0], depth + 1))
        kind = self.basic(name)
        if arguments:
            raise self.error("Give parameters by name, as in poly(degree=2).", arguments[0])
        return kind(**self.parameters(kind, keywords))

    def basic(self, name: ast.Name) -> type[BasicKernel]:
        self.terms += 1
        if self.terms > MAX_TERMS:
            raise self.error(f"It has more than {MAX_TERMS} kernels. Use fewer.", name)
        if kind := _BASIC.get(name.id.lower()):
            return kind
        close = difflib.get_close_matches(name.id.lower(), [*_BASIC, "normalized"], n=1)
        known = ", ".join(dict.fromkeys(kind.name for kind in _BASIC.values()))
        remedy = f"Did you mean {close[0]}?" if close else f"Choose from {known}."
        raise self.error(f"There is no kernel named {name.id!r}. {remedy}", name)

    def parameters(self, kind: type[BasicKernel], keywords: list[ast.keyword]) -> dict[str, Any]:
        allowed = [field.name for field in fields(kind)]
        values: dict[str, Any] = {}
        for keyword in keywords:
            if keyword.arg not in allowed:
                takes = ", ".join(allowed) or "no parameters"
                raise self.error(f"{kind.name} takes {takes}.", keyword)
            if keyword.arg in values:
                raise self.error(f"{keyword.arg} is given twice. Remove one.", keyword)
            if (value := _number(keyword.value)) is None:
                raise self.error(f"{keyword.arg} must be a plain number.", keyword.value)
            try:
                check_parameter(keyword.arg, value)
            except (ValueError, OverflowError) as error:
                raise self.error(str(error), keyword.value) from None
            values[keyword.arg] = value
        return values


def _number(node: ast.expr) -> float | None:
    """The value of a literal with an optional sign."""
    sign = 1
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.UAdd | ast.USub):
        sign, node = -1 if isinstance(node.op, ast.USub) else 1, node.operand
    match node:
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return sign * value
    return None
