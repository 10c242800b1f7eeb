"""How much one message may hold. A folder counts as one of its attachments."""

from collections import Counter

from core.contracts.files import FILE_BYTES, FOLDER_FILES, MESSAGE_BYTES, MESSAGE_FILES, folder_of


class Tally:
    def __init__(self, earlier: int = 0) -> None:
        self._count, self._bytes = earlier, 0
        self._places: dict[str, int] = {}  # of each folder among the attachments
        self._files = Counter[str]()

    def add(self, name: str, size: int) -> str:
        """The next file. Returns the problem, if it is over a limit."""
        folder = folder_of(name)
        if not self._files[folder] or not folder:
            self._count = self._places[folder] = self._count + 1
        self._files[folder] += 1
        if self._places[folder] > MESSAGE_FILES:
            return "too_many"
        if folder and self._files[folder] > FOLDER_FILES:
            return "folder_full"
        if size > FILE_BYTES:
            return "too_large"
        if self._bytes + size > MESSAGE_BYTES:
            return "over_total"
        self._bytes += size
        return ""
