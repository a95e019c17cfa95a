"""A small copy of Matplotlib's font, in which to save figures.

Matplotlib reads all of a font's shaping tables for each PDF, and some for each label. Plain text
needs none of them, and saving takes a third less time without.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fontTools import subset  # type: ignore[import-untyped]
from matplotlib import get_data_path
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont
from matplotlib.text import Text

_WHOLE = Path(get_data_path(), "fonts", "ttf", "DejaVuSans.ttf").resolve()
_PLAIN = {*map(chr, range(32, 127)), *"−…"}


@contextmanager
def small_font() -> Iterator[Callable[[Figure], None]]:
    """A function that sets a figure's plain text in it. The figure is then good only inside."""
    options = subset.Options(legacy_kern=True)
    options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
    subsetter = subset.Subsetter(options)
    subsetter.populate(text="".join(_PLAIN))
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        file = Path(folder, _WHOLE.name)
        with subset.load_font(str(_WHOLE), options) as font:
            subsetter.subset(font)
            font.save(file)

        def apply(figure: Figure) -> None:
            for text in figure.findobj(Text):
                plain = text.get_text() and set(text.get_text()) <= _PLAIN
                # A user's matplotlibrc may have chosen another font.
                if plain and Path(findfont(text.get_fontproperties())) == _WHOLE:
                    text.set_fontproperties(FontProperties(fname=file, size=text.get_fontsize()))

        yield apply
