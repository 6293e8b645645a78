import json


def edit(path, keys, change):
    content = place = json.loads(path.read_text())
    for key in keys[:-1]:
        place = place[key]
    place[keys[-1]] = change(place[keys[-1]])
    path.write_text(json.dumps(content))
