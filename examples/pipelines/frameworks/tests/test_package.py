import engine


def test_it_comes_from_the_package_and_not_the_checkout():
    assert "engine.zip" in engine.__file__
