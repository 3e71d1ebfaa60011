"""Small files for tests of reading, saved as people save them."""

import textwrap

SAVED = {
    "clean": str.encode,
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "BOM": lambda text: ("\n" + text).encode("utf-8-sig"),
}


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        content = text if isinstance(text, bytes) else textwrap.dedent(text).encode()
        (folder / name).write_bytes(content)
