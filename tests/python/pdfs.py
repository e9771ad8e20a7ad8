"""Small PDFs whose every line is placed by hand."""

import zlib

PICTURE = "q 500 0 0 650 50 60 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q\n"


def line(x, y, text, size=10):
    """`y` grows downwards."""
    return f"BT /F1 {size} Tf {x} {842 - y} Td <{text.encode('cp1252').hex()}> Tj ET\n"


def column(x, texts, top=120, pitch=12):
    return [line(x, top + n * pitch, text) for n, text in enumerate(texts)]


def stream(content, keys=""):
    packed = zlib.compress(content.encode() if isinstance(content, str) else content)
    head = f"<< {keys} /Filter /FlateDecode /Length {len(packed)} >>\nstream\n"
    return head.encode() + packed + b"\nendstream"


def pdf(pages, more=(), resources=""):
    """Each page is its drawing commands. The objects of `more` are numbered from 4."""
    first = 4 + len(more)
    kids = " ".join(f"{first + 2 * n} 0 R" for n in range(len(pages)))
    objects = [
        b"<< /Type /Catalog /Pages 2 0 R >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 595 842] "
        f"/Resources << /Font << /F1 3 0 R >> {resources} >> >>".encode(),
        b"<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        *more,
    ]
    for page in pages:
        objects.append(f"<< /Type /Page /Parent 2 0 R /Contents {len(objects) + 2} 0 R >>".encode())
        objects.append(stream("".join(page)))
    file, places = b"%PDF-1.4\n", ""
    for number, content in enumerate(objects, 1):
        places += f"{len(file):010} 00000 n \n"
        file += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    count = len(objects) + 1
    table = f"xref\n0 {count}\n0000000000 65535 f \n{places}"
    end = f"trailer\n<< /Size {count} /Root 1 0 R >>\nstartxref\n{len(file)}\n%%EOF\n"
    return file + (table + end).encode()
