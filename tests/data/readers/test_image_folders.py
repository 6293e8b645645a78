from pbcurl.data.readers.image_folders import image_files
from pbcurl.monitor import Monitor


def test_images_are_in_the_order_of_their_names_on_any_system(tmp_path, monkeypatch):
    for name in "a.png", "B.png", "c.png":
        (tmp_path / name).touch()
    with monkeypatch.context() as windows:
        windows.setattr(type(tmp_path), "__lt__", lambda a, b: str(a).lower() < str(b).lower())
        assert [path.name for path in image_files(tmp_path, Monitor())] == [
            "B.png",
            "a.png",
            "c.png",
        ]
