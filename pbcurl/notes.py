"""A sentence that is stored with a certificate."""


class Note(str):
    """Its words may change between releases. Code tells one note from another by its `id`."""

    id: str

    def __new__(cls, text: str, id: str = "unidentified") -> "Note":
        note = super().__new__(cls, text)
        note.id = id
        return note
