"""Reads a host module's IR, and prints the fields and the IR of each KernelImage in it."""

import re
import subprocess
import sys

IMAGE = re.compile(
    r"^@cliffless\.image.* \{ ptr (?P<bitcode>\S+), i64 \d+, \[2 x i64\] \[(?P<hash>.*?)\], "
    r"ptr (?P<name>\S+), \[3 x i32\] (?P<group>.*?), i32 (?P<sub_group>\d+), ptr null, "
    r"i64 (?P<aspects>-?\d+), ",
    re.MULTILINE,
)
STRING = re.compile(r'^(@\S+) = .*? c"(.*)"', re.MULTILINE)


def unescape(text: str) -> bytes:
    def byte(match: re.Match[str]) -> str:
        return "\\" if match[1] == "\\" else chr(int(match[1], 16))

    return re.sub(r"\\(\\|..)", byte, text).encode("latin-1")


def main() -> None:
    host = sys.stdin.read()
    strings = dict(STRING.findall(host))
    for image in IMAGE.finditer(host):
        name = unescape(strings[image["name"]]).rstrip(b"\0").decode()
        group = "x".join(re.findall(r"i32 (\d+)", image["group"])) or "any"
        print(f"image {name} group={group} sub_group={image['sub_group']}", end=" ")
        print(f"aspects={image['aspects']}\nhash {image['hash']}", flush=True)
        bitcode = unescape(strings[image["bitcode"]])
        subprocess.run(["opt", "-S", "-passes=verify"], input=bitcode, check=True)


if __name__ == "__main__":
    main()
