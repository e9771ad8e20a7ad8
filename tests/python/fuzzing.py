"""Mutants of sound input. They are seeded, so a failure repeats.

CRISOL_FUZZ=N makes N times as many, and CRISOL_FUZZ_SEED others.
"""

import os
import random
import re

EFFORT = int(os.environ.get("CRISOL_FUZZ", "1"))
# What parsers tend to trip on: brackets and quotes, edges of numbers and dates, and characters
# whose length changes with their case.
TOKENS = [
    *(bytes([byte]) for byte in b"<>&\"'\\/{}[]()#*?|;:,.-+=@^$%_ \t\r\n\0\xff\xc3"),
    *(letter.encode() for letter in "ñİßſǅ€😀\u0301\ufeff\u200b\u00a0\u2028٣"),
    *b"<![CDATA[ ]]> <!-- --> <? ?> &#0; &#xD800; &#99999999999; &amp </ /> \\u \\ud800".split(),
    *b"0 -0 00 1e999 1e-999 NaN inf null true 0x 0xFFFFFFFFFFFFFFFFF 1.5 .5 5. 60 61 24 32".split(),
    *b"0000-00-00 9999-12-31 -9999-01-01 99991231 9999-12-31T23:59:60-23:59 +99:99 Z T PT".split(),
    *(
        str(sign * (2**bits + off)).encode()
        for bits in [8, 16, 31, 32, 63, 64, 127]
        for off in [-1, 0]
        for sign in [1, -1]
    ),
]
WORD = re.compile(rb"[0-9]+|[A-Za-z_]+|.", re.DOTALL)


def draw_for(name):
    return random.Random(f"{os.environ.get('CRISOL_FUZZ_SEED', '')}{name}")


def mutant(draw, sound, others=()):
    words = WORD.findall(sound) or [b""]
    donor = WORD.findall(draw.choice(others)) if others else words
    for _ in range(draw.choice([1, 1, 1, 2, 3, 8])):
        numbers = [place for place, word in enumerate(words) if word.isdigit()]
        at = (
            draw.choice(numbers)
            if numbers and draw.random() < 0.25
            else draw.randrange(len(words) + 1)
        )
        length, start = draw.choice([1, 1, 1, 2, 5, 40]), draw.randrange(len(donor) + 1)
        match draw.randrange(12):
            case 0 | 1 | 2 | 3:
                words[at : at + 1] = [draw.choice(TOKENS)]
            case 4 | 5:
                words.insert(at, draw.choice(TOKENS))
            case 6 | 7:
                del words[at : at + length]
            case 8:
                words[at:at] = words[at : at + length] * draw.choice([1, 3, 300])
            case 9 | 10:
                words[at : at + draw.randrange(2)] = donor[start : start + length]
            case 11:
                del words[at:]
    return b"".join(words)


def mutants(name, samples, count):
    draw = draw_for(name)
    return [mutant(draw, draw.choice(samples), samples) for _ in range(count * EFFORT)]


def binary_mutant(draw, sound):
    """Of the same length, so that what follows a change stays in place."""
    changed = bytearray(sound)
    for _ in range(draw.choice([1, 2, 8])):
        at, length = draw.randrange(len(sound)), draw.choice([1, 1, 2, 4, 8])
        filler = draw.choice([b"\0" * length, b"\xff" * length, draw.randbytes(length)])
        changed[at : at + length] = filler
    return bytes(changed[: len(sound)])
