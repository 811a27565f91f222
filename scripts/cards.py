"""Write the shipped bundle's scores into the model cards in export/.

ecgedge evaluate --data physionet --json | python scripts/cards.py
"""

import json
import re
import sys
from pathlib import Path

from ecgedge.evaluate.tables import tables

CARDS = sorted((Path(__file__).parent.parent / "export").glob("*.md"))
# A card asks for a table by its title, and for some of its rows by a pattern.
BLOCK = re.compile(r"(<!-- (?P<title>[^:\n]+)(?:: (?P<rows>.+?))? -->\n)(?P<table>(?:\|.*\n)*)")


def markdown(header, rows):
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *([name, *cells] for name, cells in rows.items())]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def main() -> None:
    found = {table.title: table for table in tables(json.load(sys.stdin), subgroups=True)}

    def filled(block):
        title, columns, rows = found[block["title"]]
        chosen = {name: cells for name, cells in rows.items() if re.fullmatch(block["rows"] or ".*", name)}
        return block[1] + markdown([title, *(column.title for column in columns)], chosen)

    for card in CARDS:
        card.write_text(BLOCK.sub(filled, card.read_text(encoding="utf-8")), encoding="utf-8")


if __name__ == "__main__":
    main()
