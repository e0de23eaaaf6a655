"""Markdown tables."""

from collections.abc import Iterable, Sequence


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Floats get one decimal."""
    lines = [header, ["---"] * len(header), *rows]
    cells = (
        [f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in line] for line in lines
    )
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)
