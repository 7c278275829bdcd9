"""A piece of text that knows where it was written."""

from rlxops_codegen.diagnostics import Location
from rlxops_codegen.records import record


@record
class Scalar:
    location: Location
    text: str
    quoted: bool = False

    @property
    def is_null(self) -> bool:
        return not self.quoted and self.text in ("", "~", "null", "Null", "NULL")

    def locate(self, index: int) -> Location:
        """Where character `index` of the text stands, past quotes, folds and indentation."""
        source = self.location.source
        offset = self.location.offset
        if source.text.startswith(("|", ">"), offset):
            offset = source.text.find("\n", offset)
        found = self.location.offset
        for character in self.text[: index + 1]:
            if not character.isspace():
                found = source.text.find(character, offset)
                if found < 0:
                    return self.location
                offset = found + 1
        return Location(source, found)
