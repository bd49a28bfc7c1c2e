"""Actions on the page that several test modules use."""

from tests.helpers.support import REAL_BUNDLE, write_document


def wait_for_outcome(page):
    """Return the page's verdict, or its error message if there is none."""
    element = page.wait_for_selector("[data-verdict], #error:visible")
    return element.get_attribute("data-verdict") or element.inner_text()


def drop_paths(page, *paths):
    """Drag the files or directories `paths` onto `page`, as a file manager does."""
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [*map(str, paths)], "dragOperationsMask": 1}
    # The page's drop target appears after the first event, and becomes the target after the next.
    for event_type in ("dragEnter", "dragOver", "dragOver", "dragOver", "drop"):
        session.send(
            "Input.dispatchDragEvent", {"type": event_type, "data": data, "x": 99, "y": 99}
        )


def write_mixed_directory(directory):
    """Write a verified bundle, a failed one and 101 other files to `directory`, and return it."""
    for index in range(101):  # `readEntries` returns 100 at a time.
        write_document(directory / f"nested/{index}.txt", b"A note.")
    write_document(directory / "nested/real.json", REAL_BUNDLE.read_bytes())
    write_document(directory / "nested/pith:2025:A.json", REAL_BUNDLE.read_bytes()[:-9])
    return directory
