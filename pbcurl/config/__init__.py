"""From the user's settings to the objects of a run.

`schema` lists the keys, `resolve` fills in those that the user left out, from one of `recipes`,
and `objects` makes the `Config`. Of these, only `objects` is used for a stored run.
"""
