import pytest
from manual_pages import Reader


@pytest.fixture
def reader(tmp_path, request):
    folder = tmp_path / "reader"
    folder.mkdir()
    return Reader(folder, lambda: request.getfixturevalue("real_data"))
