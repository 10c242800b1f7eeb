"""Text without what terminals, editors and log rotation leave in it.

Nothing that was written is hidden. Where a terminal would go back and write over it, a new line begins,
since anyone who can get a carriage return into a log could otherwise erase the evidence before it.
"""

import re

_BOLD_OR_UNDERLINED = re.compile(r"_\x08(?=\w)|([^\W\d])\x08(?=\1)")  # as in a manual page
_MOVE = re.compile(r"\x1b\[[\d;]*+[ABDEFGHdf]|\x08+|[\x0b\x0c]")
# A NUL parts words, as in /proc/1/cmdline, but not the letters of UTF-16, or a secret would escape redaction.
_GAP = re.compile(r"\x1b\[\d*+C|\0(?<=[^\s\0]\0)(?=[^\s\0\ufffd])(?!.\0.\0)(?<!\0.\0.\0)")
_NOISE = re.compile(
    r"\x1b\[[0-?]*+[ -/]*+[@-~]"  # colours and modes
    r"|\x1b\][^\a\x1b\n]*+(?:\a|\x1b\\)"  # window titles and links
    r"|\x1b[()][0-~]|\x1b[78=>Mc]"  # character sets and the cursor's place
    r"|[\x00-\x07\x0e-\x1f\x7f\ufeff]"
)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufeff]")
_OPEN_CODE = re.compile(r"\x1b(?:\[[0-?]*+[ -/]*+|\][^\a\x1b\n]*+\x1b?|[()])?\Z")


def without_open_code(text: str) -> str:
    """For output that is still being written, and so may end inside a terminal code."""
    return _OPEN_CODE.sub("", text)


def as_shown(text: str) -> str:
    if "\b" in text:
        text = _BOLD_OR_UNDERLINED.sub("", text)
    if _CONTROL.search(text):  # most logs have none, and one pass is quicker than three
        text = _NOISE.sub("", _GAP.sub(" ", _MOVE.sub("\r", text)))
    text = text.replace("\r\n", "\n")
    if "\r" not in text:
        return text
    return re.sub(r"(?m)^\r+|(?<!\r)\r++(?=\n)", "", text).replace("\r", "\n")
