"""Colours, icons and the style sheet, in light and dark."""

from dataclasses import asdict, dataclass
from pathlib import Path

from PySide6.QtCore import QDir, QRectF, Qt
from PySide6.QtGui import QColor, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

THEMES = ("system", "light", "dark")
STAGE = QColor("#0b0d12")  # behind pictures, in both themes
ACCENT = "#2f6fed"


@dataclass(frozen=True)
class _Colours:
    window: str
    panel: str
    control: str
    line: str
    text: str
    muted: str
    disabled: str
    link: str
    accent: str = ACCENT


_LIGHT = _Colours("#f3f4f7", "#ffffff", "#f3f4f7", "#d5d9e0", "#1a1f29", "#5d6675", "#949ba8", ACCENT)
_DARK = _Colours("#14171d", "#1c2028", "#2a303b", "#3a4250", "#e8ebf0", "#9aa4b4", "#6b7484", "#8ab4ff")

_STYLE = """
#panel, #rail, #bar, #header, QStatusBar, QMenuBar {{ background: {panel}; }}
#header {{ border-bottom: 1px solid {line}; }}
#rail {{ border-right: 1px solid {line}; }}
#rail QToolButton {{ border: 1px solid transparent; border-radius: 8px; padding: 8px 0 6px 0; min-width: 62px; }}
#rail QToolButton:hover {{ background: {control}; }}
#rail QToolButton:focus {{ border-color: {accent}; }}
#rail QToolButton:checked {{ background: #382f6fed; }}
#rule, #card {{ background: {panel}; border: 1px solid {line}; border-radius: 8px; }}
QLabel[role="rule"], QLabel[role="name"] {{ font-weight: 600; }}
QLabel[role="found"] {{ color: {link}; font-weight: 600; }}
#card QPushButton {{ padding: 4px 8px; }}
#card QPushButton[role="flat"] {{ background: transparent; border-color: transparent; padding: 1px 3px; }}
#card QPushButton[role="flat"]:focus {{ border-color: {accent}; }}
QScrollArea {{ border: none; }}
QStatusBar {{ border-top: 1px solid {line}; }}
QStatusBar::item {{ border: none; }}
QLabel[role="heading"] {{ color: {muted}; font-weight: 600; padding-top: 8px; }}
QLabel[role="title"] {{ font-size: 20px; font-weight: 600; }}
QLabel[role="muted"] {{ color: {muted}; }}
QLabel[role="info"] {{ background: {accent}; color: white; padding: 8px 14px; }}
QLabel[role="problem"] {{ background: #b42318; color: white; padding: 8px 14px; }}
#problem {{ background: #b42318; }}
QPushButton {{ background: {control}; border: 1px solid {line}; border-radius: 6px; padding: 6px 12px; }}
QPushButton:hover, QPushButton:focus {{ border-color: {accent}; }}
QPushButton:checked {{ background: #382f6fed; border-color: {accent}; }}
QPushButton[role="primary"] {{ background: {accent}; border-color: {accent}; color: white; font-weight: 600; }}
QPushButton[role="primary"]:focus, QPushButton:checked:focus {{ border-color: {text}; }}
QPushButton[role="record"]:checked {{ background: #b42318; border-color: #b42318; color: white; }}
QPushButton[role="step"] {{ background: transparent; border-color: transparent; padding: 6px 14px; }}
QPushButton[role="step"]:checked {{ background: #382f6fed; }}
QPushButton[role="step"]:hover, QPushButton[role="step"]:focus {{ border-color: {accent}; }}
QPushButton[role="section"] {{ background: transparent; border-color: transparent; border-top-color: {line};
    border-radius: 0; padding: 7px 10px; text-align: left; font-weight: 600; color: {muted}; }}
QPushButton[role="section"]:checked {{ color: {text}; }}
QPushButton[role="section"]:hover {{ background: {control}; }}
QPushButton[role="section"]:focus {{ border-color: {accent}; }}
QPushButton:disabled {{ background: transparent; border-color: {line}; color: {disabled}; }}
QCheckBox {{ border: 1px solid transparent; border-radius: 4px; padding: 1px; }}
QCheckBox:focus {{ border-color: {accent}; }}
QCheckBox::indicator, QAbstractItemView::indicator {{ width: 14px; height: 14px; border: 1px solid {muted};
    border-radius: 3px; background: {control}; }}
QCheckBox::indicator:checked, QAbstractItemView::indicator:checked {{ background: {accent};
    image: url(theme:tick.svg); }}
QCheckBox::indicator:disabled {{ border-color: {line}; }}
QCheckBox::indicator:checked:disabled {{ background: {disabled}; }}
QLineEdit {{ border: 1px solid {disabled}; border-radius: 6px; padding: 4px; background: {panel}; }}
QLineEdit:focus, QListView:focus, QTreeView:focus, QPlainTextEdit:focus {{ border-color: {accent}; }}
QComboBox, QSpinBox, QDoubleSpinBox {{ min-height: 26px; }}
QListView, QPlainTextEdit, QTreeView {{ border: 1px solid {line}; border-radius: 6px;
    background: {panel}; padding: 2px; }}
QProgressBar {{ border: none; background: {line}; border-radius: 3px; max-height: 6px; }}
QProgressBar::chunk {{ background: {accent}; border-radius: 3px; }}
"""

_ICONS = {  # strokes on a 24 × 24 grid
    "live": "M3 7h12v10H3z M15 11l6-3v8l-6-3",
    "capture": "M3 8h4l2-3h6l2 3h4v11H3z M9 13a3 3 0 1 0 6 0a3 3 0 1 0-6 0",
    "label": "M7 5h10 M7 19h10 M5 7v10 M19 7v10 M3 3h4v4H3z M17 3h4v4h-4z M3 17h4v4H3z M17 17h4v4h-4z",
    "train": "M4 4v16h16 M7 16l4-6l3 2l6-7",
    "review": "M4 10a6 6 0 1 0 12 0a6 6 0 1 0-12 0 M15 15l6 6",
    "rules": "M13 2L5 14h6l-1 8l9-12h-7z",
    "history": "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0 M12 7v5l4 2",
    "dataset": "M3 5h6l2 3h10v11H3z",
    "opened": "M6 9l6 6l6-6",
    "closed": "M9 6l6 6l-6 6",
    "pause": "M8 5v14 M16 5v14",
    "play": "M7 5l12 7l-12 7z",
    "back": "M6 5v14 M19 5l-9 7l9 7z",
    "forward": "M18 5v14 M5 5l9 7l-9 7z",
    "record": "M5 12a7 7 0 1 0 14 0a7 7 0 1 0-14 0 M11 12a1 1 0 1 0 2 0a1 1 0 1 0-2 0",
    "cube": "M12 2l9 5v10l-9 5l-9-5V7z M3 7l9 5l9-5 M12 12v10",
}


def apply_theme(name: str) -> None:
    follows_dark = name == "system" and QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    colours = _DARK if name == "dark" or follows_dark else _LIGHT
    palette, role = QPalette(QColor(colours.control), QColor(colours.window)), QPalette.ColorRole
    for colour, roles in (
        (colours.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (colours.panel, (role.Base, role.ToolTipBase)),
        (colours.accent, (role.Highlight, role.Accent)),
        (colours.link, (role.Link,)),
        (colours.muted, (role.PlaceholderText,)),
        (colours.line, (role.Mid,)),
        ("white", (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(colours.disabled))
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    if not application.styleSheet():
        application.setStyle("Fusion")
        QDir.addSearchPath("theme", Path(__file__).parent)
    application.setPalette(palette)
    if (style := _STYLE.format(**asdict(colours))) != application.styleSheet():  # or every widget is styled again
        application.setStyleSheet(style)


def icon(name: str, colour: str = "#7d8798") -> QIcon:
    """The default grey reads on both themes."""
    stroke = f'fill="none" stroke="{colour}" stroke-width="1.9" stroke-linecap="round" stroke-linejoin="round"'
    pixmap = QPixmap(96, 96)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        svg = f'<svg viewBox="0 0 24 24"><path {stroke} d="{_ICONS[name]}"/></svg>'
        QSvgRenderer(svg.encode()).render(painter, QRectF(pixmap.rect()))
    return QIcon(pixmap)
