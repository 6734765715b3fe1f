"""Words, formulas and tables as plain text, HTML, Markdown and LaTeX. Labels stay text in each."""

import html
import re
import textwrap
from collections.abc import Iterable, Sequence

from jtree.inference.display import in_columns
from jtree.teach.notation import Sheet, Term


class Text:
    """Plain text, and the base of the other formats."""

    frame = "{}"

    def section(
        self,
        title: str,
        text: str,
        formula: Sequence[Term] = (),
        points: Sequence[str] = (),
        sheets: Iterable[Sheet] = (),
    ) -> str:
        """A heading and whatever stands under it."""
        parts = [self.heading(title), self.paragraph(text)]
        parts += [self.formula(formula)] if formula else []
        parts += [self.points(points)] if points else []
        return self.frame.format("\n\n".join([*parts, *map(self.sheet, sheets)]))

    def heading(self, title: str) -> str:
        return f"{title}\n{'-' * len(title)}"

    def paragraph(self, text: str) -> str:
        return _filled(text)

    def term(self, term: Term) -> str:
        return str(term)

    def formula(self, terms: Sequence[Term]) -> str:
        return "    " + " ".join(map(self.term, terms))

    def points(self, points: Sequence[str]) -> str:
        return "\n".join(_filled(point, "  - ") for point in points)

    def sheet(self, sheet: Sheet) -> str:
        rows = [str(sheet.name), *in_columns([sheet.header, *sheet.rows])]
        return "\n".join(f"    {row}".rstrip() for row in rows)


def _filled(text: str, bullet: str = "") -> str:
    wrapper = textwrap.TextWrapper(88, bullet, " " * len(bullet), break_on_hyphens=False)
    return wrapper.fill(text)


class Html(Text):
    """HTML that a notebook's MathJax leaves alone."""

    frame = '<div class="tex2jax_ignore mathjax_ignore">{}</div>'

    def escape(self, text: str) -> str:
        return html.escape(text)

    def heading(self, title: str) -> str:
        return f"<h2>{self.escape(title)}</h2>"

    def paragraph(self, text: str) -> str:
        return f"<p>{self.escape(text)}</p>"

    def term(self, term: Term) -> str:
        symbol, subscript, arguments = map(self.escape, term)
        return (
            symbol
            + f"<sub>{subscript}</sub>" * bool(subscript)
            + f"({arguments})" * bool(arguments)
        )

    def formula(self, terms: Sequence[Term]) -> str:
        spans = (f"<span>{self.term(term)}</span>" for term in terms)
        return f'<p class="formula">{" ".join(spans)}</p>'

    def points(self, points: Sequence[str]) -> str:
        return "<ul>" + "".join(f"<li>{self.escape(point)}</li>" for point in points) + "</ul>"

    def sheet(self, sheet: Sheet) -> str:
        def row(cells: list[str], keys: int) -> str:
            tags = ["th"] * keys + ["td"] * (len(cells) - keys)
            pairs = zip(tags, map(self.escape, cells), strict=True)
            return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for tag, cell in pairs) + "</tr>"

        return (
            f"<table><caption>{self.term(sheet.name)}</caption>"
            f"<thead>{row(sheet.header, len(sheet.header))}</thead>"
            f"<tbody>{''.join(row(cells, sheet.keys) for cells in sheet.rows)}</tbody></table>"
        )


class Markdown(Html):
    """Markdown with pipe tables, and subscripts in HTML."""

    frame = "{}"

    def escape(self, text: str) -> str:
        """Character references, which every dialect reads alike."""
        special = r"[\\`*\[\]<>&$~^#]|(?<![^\W_])_|_(?![^\W_])"
        return re.sub(special, lambda match: f"&#{ord(match[0])};", text)

    def heading(self, title: str) -> str:
        return f"## {self.escape(title)}"

    def paragraph(self, text: str) -> str:
        return self.escape(text)

    def formula(self, terms: Sequence[Term]) -> str:
        return "> " + " ".join(map(self.term, terms))

    def points(self, points: Sequence[str]) -> str:
        return "\n".join(f"- {self.escape(point)}" for point in points)

    def sheet(self, sheet: Sheet) -> str:
        rule = ["---"] * sheet.keys + ["--:"] * (len(sheet.header) - sheet.keys)
        header, *rows = (
            [self.escape(cell).replace("|", "&#124;") for cell in row]
            for row in [sheet.header, *sheet.rows]
        )
        lines = (f"| {' | '.join(row)} |" for row in [header, rule, *rows])
        return "\n".join([self.term(sheet.name), "", *lines])


_MATH = {
    "Σ": r"\sum",
    "μ": r"\mu",
    "ψ": r"\psi",
    "λ": r"\lambda",
    "→": r"\to",
    "∞": r"\infty",
    "∅": r"\emptyset",
    "∩": r"\cap",
    "…": r"\ldots",
    "max": r"\max",
    "min": r"\min",
    **{character: character for character in "<>|"},
}
_LATEX = str.maketrans(
    {symbol: rf"\ensuremath{{{code}}}" for symbol, code in _MATH.items() if len(symbol) == 1}
    | {character: "\\" + character for character in "#$%&_{}"}
    | {character: "{" + character + "}" for character in "[]*-`'"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", '"': r"\texttt{\char34}"}
)


class Latex(Text):
    """LaTeX that needs only amsmath and graphicx."""

    def document(self, title: str, body: str) -> str:
        """A whole file, in which a table that is too wide shrinks to fit."""
        return "\n".join(
            [
                r"\documentclass{article}",
                r"\usepackage{amsmath,graphicx}",
                r"\usepackage[margin=2cm]{geometry}",
                r"\newcommand{\fitted}[1]{\par\medskip\noindent",
                r"  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{#1}\par}",
                r"\begin{document}\raggedright",
                rf"\section*{{{self.escape(title)}}}",
                body,
                r"\end{document}",
                "",
            ]
        )

    def escape(self, text: str) -> str:
        return text.translate(_LATEX)

    def heading(self, title: str) -> str:
        return rf"\subsection*{{{self.escape(title)}}}"

    def paragraph(self, text: str) -> str:
        return self.escape(text)

    def term(self, term: Term) -> str:
        symbol, subscript, arguments = (rf"\text{{{self.escape(part)}}}" for part in term)
        return (
            _MATH.get(term.symbol, term.symbol if len(term.symbol) == 1 else symbol)
            + f"_{{{subscript}}}" * bool(term.subscript)
            + f"({arguments})" * bool(term.arguments)
        )

    def formula(self, terms: Sequence[Term]) -> str:
        body = r"\,\allowbreak ".join(map(self.term, terms))
        return rf"\begin{{quote}}$\displaystyle {body}$\end{{quote}}"

    def points(self, points: Sequence[str]) -> str:
        items = (rf"\item {self.escape(point)}" for point in points)
        return "\n".join([r"\begin{itemize}\setlength{\itemsep}{0pt}", *items, r"\end{itemize}"])

    def sheet(self, sheet: Sheet) -> str:
        count = len(sheet.header)
        header, *rows = (
            " & ".join(map(self.escape, r)) + r" \\" for r in [sheet.header, *sheet.rows]
        )
        return "\n".join(
            [
                rf"\fitted{{\begin{{tabular}}{{{'l' * sheet.keys}{'r' * (count - sheet.keys)}}}",
                rf"\multicolumn{{{count}}}{{l}}{{${self.term(sheet.name)}$}} \\ \hline",
                header + r" \hline",
                *rows,
                r"\end{tabular}}",
            ]
        )


TEXT, HTML, MARKDOWN, LATEX = Text(), Html(), Markdown(), Latex()
