"""A plain reading of `find`'s rules, on lists of words, that shares nothing with the engine."""

import math
import re
import unicodedata
import xml.etree.ElementTree as ElementTree
from functools import cache

BLOCKS = {"p", "dt", "dd", "dl", "tr", "table", "caption", "blockquote"}


def lines_of(path):
    """The title, then a line for each paragraph, list item or row."""

    def pieces(element, in_row):
        gap = " " if element.tag in ("td", "th", "br") else ""
        if element.tag in BLOCKS:
            gap = " " if in_row and element.tag != "tr" else "\0"
        yield gap + (element.text or "")
        for child in element:
            yield from pieces(child, in_row or element.tag == "tr")
            yield child.tail or ""
        yield gap

    root = ElementTree.parse(path).getroot()
    text = "".join(root.find("metadatos/titulo").itertext())
    text += "\0" + "".join(pieces(root.find("texto"), False))
    text = unicodedata.normalize("NFC", text.replace("\xad", ""))
    return [" ".join(line.split()) for line in text.split("\0") if line.strip()]


@cache
def fold(word):
    """Keeps the tilde of ñ."""
    parts = unicodedata.normalize("NFD", word.lower().replace("ñ", "\0"))
    return "".join(part for part in parts if not unicodedata.combining(part)).replace("\0", "ñ")


class Document:
    def __init__(self, lines):
        self.length = len("\n".join(lines).encode())
        self.lines = [[fold(word) for word in re.findall(r"[^\W_ªº]+", line)] for line in lines]
        self.words = {word for line in self.lines for word in line}
        self.plain_words = {word.replace("ñ", "n") for word in self.words}

    def counts(self, phrase):
        """How often it is in the title, and in the body. It must be of letters alone."""
        wanted = [fold(word) for word in phrase.split()]

        def fits(typed, word):
            stem = typed.rstrip("*")
            word = word[: len(stem)] if stem != typed else word
            same = (a == b or (a, b) == ("n", "ñ") for a, b in zip(stem, word, strict=True))
            return len(stem) == len(word) and all(same)

        whole = [word.replace("ñ", "n") for word in wanted if word[-1] != "*"]
        if not self.plain_words.issuperset(whole):
            return 0, 0
        first = {word for word in self.words if word[0] in (wanted[0][0], "ñ")}
        first = {word for word in first if fits(wanted[0], word)}
        found = [
            sum(
                word in first and all(map(fits, wanted, line[at:]))
                for at, word in enumerate(line[: max(0, len(line) - len(wanted) + 1)])
            )
            for line in (self.lines if first else [[]])
        ]
        return found[0], sum(found[1:])


def scores(documents, phrases):
    """BM25F, for the documents that have any of the phrases."""
    mean = sum(document.length for document in documents.values()) // len(documents)
    total = {}
    for phrase in phrases:
        counts = {name: it.counts(phrase) for name, it in documents.items()}
        counts = {name: pair for name, pair in counts.items() if any(pair)}
        rarity = math.log(1 + (len(documents) - len(counts) + 0.5) / (len(counts) + 0.5))
        for name, (title, body) in counts.items():
            frequency = 3 * title + body / (0.25 + 0.75 * documents[name].length / mean)
            total[name] = total.get(name, 0) + rarity * frequency * 2.2 / (frequency + 1.2)
    return total
