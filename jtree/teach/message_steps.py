"""The steps with numbers: potentials, messages, and then beliefs or the way back."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from jtree.tables import CONDITIONAL, ENERGY, Floats, Tables
from jtree.teach import scenes
from jtree.teach.notation import NamedTable, Term, counted, energy, number, weight
from jtree.teach.picture import HIDDEN
from jtree.teach.record import Record
from jtree.teach.scenes import marked
from jtree.teach.step import Step
from jtree.teach.structure_steps import Board

_EQUALS, _PLUS, _OVER = Term("="), Term("+"), Term("/")
_MOST_REPEATED = 8  # tables of earlier steps that the page shows again


class Narrator:
    """Puts a record into words. A best assignment of energies is told as min-sum."""

    def __init__(
        self, board: Board, tables: Tables, homes: list[int], record: Record, query: str
    ) -> None:
        self.board, self.outline, self.graph = board, board.outline, board.graph
        self.homes, self.record, self.query = homes, record, query
        self.min_sum = query == "map" and self.graph.all_energies
        self.reduction = "min" if self.min_sum else "max" if query == "map" else "Σ"
        self.log_total = float(record.upward[self.outline.root])
        self.sent: dict[Hashable, str] = {}
        self.received: list[dict[int, NamedTable]] = [{} for _ in self.outline.cliques]
        logs = tables._replace(values=tables.log_weights())
        self.factors = [self._factor(logs, t) for t in range(len(homes))]
        self.potentials = [
            self._table("ψ", str(c + 1), clique, record.potentials[c])
            for c, clique in enumerate(self.outline.cliques)
        ]

    def model(self) -> Step:
        """The model and the evidence."""
        board, graph = self.board, self.graph
        text = (
            f"{counted(len(graph.names), 'variable')} and {counted(len(graph.scopes), 'factor')}. "
        )
        if self.min_sum:
            text += "The energy of a configuration is the sum of the factors."
        else:
            text += "The weight of a configuration is the product of the factors."
            text += " An energy h is shown as its weight, exp(-h)." * (ENERGY in graph.tables.kinds)
        if board.seen:
            text += f" The evidence is {board.settings(board.seen)}: each observation is one more "
            text += "factor λ, which rules out the other states."
        marks = scenes.model_marks(graph) | marked("variable", board.seen, "shaded")
        formula = (Term("energy" if self.min_sum else "weight"), _EQUALS)
        return board.step(
            "model", "The model", text, marks, formula=formula + self._times(self.factors)
        )

    def steps(self) -> Iterator[Step]:
        """Everything after the tree is built."""
        outline = self.outline
        yield from self._assignment()
        for c in outline.upward[:-1]:
            yield self._message("collect", c, outline.parent[c], self.record.upward[c])
        yield self._total()
        if self.query == "marginals":
            for c in outline.upward[-2::-1]:
                yield self._message("distribute", outline.parent[c], c, self.record.downward[c])
            yield from map(self._belief, range(len(outline.cliques)))
            yield from map(self._marginal, range(len(self.graph.names)))
        else:
            yield from map(self._choice, reversed(outline.upward))
            yield self._result()

    def _assignment(self) -> Iterator[Step]:
        held: list[list[NamedTable]] = [[] for _ in self.potentials]
        for factor, home in zip(self.factors, self.homes, strict=True):
            held[home].append(factor)
        points = tuple(
            f"{self.board.clique(c)} takes {', '.join(str(f.name) for f in factors) or 'no factor'}"
            for c, factors in enumerate(held)
        )
        text = "Each factor goes to exactly one clique that holds all its variables."
        marks = self.board.finished | marked("clique", self.homes, "involved")
        yield self.board.step("assign", "Assign the factors", text, marks, points=points)
        for c, factors in enumerate(held):
            text = f"{'Add' if self.min_sum else 'Multiply'} the factors of C{c + 1}."
            text = text if factors else f"C{c + 1} has no factor, so its potential is constant."
            table = self.potentials[c]
            formula = self._times(factors)
            yield self._at("potential", f"Potential of C{c + 1}", text, c, table, formula, factors)

    def _message(self, kind: str, source: int, target: int, logs: Floats) -> Step:
        outline, upward = self.outline, kind == "collect"
        edge = source if upward else target
        separator = outline.separator(edge)
        table = self._table("μ", f"{source + 1}→{target + 1}", separator, logs)
        inputs, senders = self._inputs(source, target), set(self.received[source]) - {target}
        gone = [v for v in outline.cliques[source] if v not in separator]
        verb = {"Σ": "sums out", "max": "maximises over", "min": "minimises over"}[self.reduction]
        text = f"C{source + 1} takes its potential"
        if senders:
            text += f" and what it heard from {', '.join(f'C{c + 1}' for c in sorted(senders))},"
        text += f" and {verb} {self.graph.listed(gone)}."
        text += f" That leaves a table over the separator {self.graph.braced(separator)}."
        ahead, behind = ("up", "down") if upward else ("down", "up")
        marks = marked("variable", separator, "involved") | marked("clique", [target], "involved")
        marks |= {("separator", edge): "involved", (ahead, edge): "current"}
        marks |= {(f"{behind} link", edge): "current", (behind, edge): HIDDEN}
        step = self._at(
            kind,
            f"{kind.capitalize()}: C{source + 1} → C{target + 1}",
            text,
            source,
            table,
            self._reduced(gone, inputs),
            inputs,
            marks,
            target=self.board.named(outline.cliques[target]),
        )
        self.received[target][source] = table
        self.sent[ahead, edge] = "plain"
        return step

    def _total(self) -> Step:
        root, log = self.outline.root, self.log_total
        text = "The root has heard from the whole tree. "
        if self.min_sum:
            symbol, text = "E", text + f"The least energy is {energy(log)}."
        elif self.query == "map":
            symbol, text = "W", text + f"The greatest weight is {weight(log)}."
        else:
            symbol = "Z"
            text += f"The total weight is Z = {weight(log)}, and ln Z = {number(log)}."
        table, inputs = self._table(symbol, "", [], self.record.upward[root]), self._inputs(root)
        formula = self._reduced(self.outline.cliques[root], inputs)
        return self._at("total", f"At the root, C{root + 1}", text, root, table, formula, inputs)

    def _belief(self, c: int) -> Step:
        text = "A belief is the potential times every message received. Its entries add up to Z."
        table, inputs = self._belief_table(c), self._inputs(c)
        return self._at(
            "belief", f"Belief of C{c + 1}", text, c, table, self._times(inputs), inputs
        )

    def _marginal(self, v: int) -> Step:
        c, name = self.outline.home([v]), self.graph.names[v]
        table = self._table("P", "", [v], self.record.marginals[v])
        table.name = Term("P", "", name + " | evidence" * bool(self.board.seen))
        belief, others = self._belief_table(c), [u for u in self.outline.cliques[c] if u != v]
        text = f"Any clique that holds {name} gives the same answer. Z is {weight(self.log_total)}."
        formula = (*self._reduced(others, [belief]), _OVER, Term("Z"))
        marks = marked("variable", others, "involved")
        return self._at("marginal", f"Marginal of {name}", text, c, table, formula, [belief], marks)

    def _choice(self, c: int) -> Step:
        """The row of a clique's product that its separator's states select, and what was chosen."""
        board, record, clique = self.board, self.record, self.outline.cliques[c]
        fixed = {v: record.states[v] for v in self.outline.separator(c)}
        chosen = {v: record.states[v] for v in clique if v not in fixed}
        row = record.rows[c]
        given = f" | {board.settings(fixed)}" if fixed else ""
        inputs, arguments = self._inputs(c), self.graph.listed(chosen) + given
        formula = self._times(inputs)
        text = f"Given {board.settings(fixed)}, " if fixed else "With nothing to condition on, "
        if self.query == "map":
            kind, title, name = "trace_back", "Trace back", Term("score", "", arguments)
            text += f"the best entry is at {board.settings(chosen)}."
        else:
            kind, title, name = "draw", "Draw", Term("P", "", arguments)
            above = self.outline.parent[c]
            total = Term("Z") if above < 0 else self.received[above][c].name
            formula += (_OVER, total)
            chance = weight(row[tuple(chosen.values())])
            text += f"the draw is {board.settings(chosen)}, which had probability {chance}."
        table = NamedTable(name, self.graph.labels, list(chosen), row, self.min_sum)
        marks = marked("variable", fixed, "involved") | {("separator", c): "involved"}
        marks["down", c] = "current"
        title += f" in C{c + 1}"
        return self._at(
            kind, title, text, c, table, formula, inputs, marks, states=self._states(chosen)
        )

    def _result(self) -> Step:
        states = dict(enumerate(self.record.states))
        if self.query == "map":
            title = "The best assignment"
            text = "Each choice agrees with those before it, even under ties."
        else:
            title = "The sample"
            text = "The product of the conditionals is exactly the distribution."
        points = tuple(self.board.settings({v: state}) for v, state in states.items())
        marks = self.board.finished | self.sent | marked("variable", states, "involved")
        return self.board.step(
            "result", title, text, marks, points=points, states=self._states(states)
        )

    def _at(
        self,
        kind: str,
        title: str,
        text: str,
        c: int,
        table: NamedTable,
        formula: tuple[Term, ...],
        inputs: Sequence[NamedTable],
        marks: dict[Hashable, str] | None = None,
        **more: Any,
    ) -> Step:
        """A step in which clique c computes a table. Factors have not been shown before."""
        clique, names = self.outline.cliques[c], self.graph.names
        here = marked("clique", [c], "current") | marked("variable", clique, "current")
        new, old = (inputs, ()) if kind == "potential" else ((), inputs[:_MOST_REPEATED])
        return self.board.step(
            kind,
            title,
            text,
            self.board.finished,
            self.sent | here | (marks or {}),
            formula=(table.name, _EQUALS, *formula),
            sheets=tuple(shown.sheet(names) for shown in (table, *new)),
            inputs=tuple(shown.sheet(names) for shown in old),
            clique=self.board.named(clique),
            table=table,
            **more,
        )

    def _inputs(self, c: int, but: int = -1) -> list[NamedTable]:
        heard = sorted(self.received[c].items())
        return [self.potentials[c], *(message for source, message in heard if source != but)]

    def _times(self, tables: Sequence[NamedTable]) -> tuple[Term, ...]:
        if self.min_sum:
            return tuple(term for t in tables for term in (_PLUS, t.name))[1:] or (Term("0"),)
        return tuple(table.name for table in tables) or (Term("1"),)

    def _reduced(self, variables: list[int], tables: Sequence[NamedTable]) -> tuple[Term, ...]:
        terms = self._times(tables)
        if self.min_sum and len(tables) > 1:
            terms = (Term("["), *terms, Term("]"))
        return (Term(self.reduction, self.graph.listed(variables)), *terms) if variables else terms

    def _table(self, symbol: str, subscript: str, scope: list[int], logs: Floats) -> NamedTable:
        name = Term(symbol, subscript, self.graph.listed(scope))
        return NamedTable(name, self.graph.labels, scope, np.asarray(logs), self.min_sum)

    def _belief_table(self, c: int) -> NamedTable:
        return self._table("b", str(c + 1), self.outline.cliques[c], self.record.beliefs[c])

    def _factor(self, logs: Tables, t: int) -> NamedTable:
        scope, listed = logs.scopes.scope(t).tolist(), self.graph.listed
        if t >= len(self.graph.scopes):
            return self._table("λ", "", scope, logs.table(t))
        table = self._table("h" if self.min_sum else "f", str(t + 1), scope, logs.table(t))
        if logs.kinds[t] == CONDITIONAL:
            family = filter(None, [listed(scope[-1:]), listed(scope[:-1])])
            table.name = Term("P", "", " | ".join(family))
        return table

    def _states(self, states: dict[int, int]) -> dict[Hashable, Hashable]:
        labels = self.graph.labels
        return {labels.names[v]: labels.states[v][state] for v, state in states.items()}
