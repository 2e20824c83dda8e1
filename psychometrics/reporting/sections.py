"""The sections on questionnaires, with the words that say how to read each."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from psychometrics.analysis.analysis import AbsentError, Analysis
from psychometrics.printing.effects import worst_diagnostics
from psychometrics.reporting import methods, trust, words
from psychometrics.reporting.chooser import chooser
from psychometrics.reporting.document import Block, Figure, Folded, Gallery, Linked, Points
from psychometrics.reporting.experiments import Experiments
from psychometrics.reporting.figures import Figures
from psychometrics.reporting.glance import Glance
from psychometrics.reporting.invariance import Invariance
from psychometrics.reporting.norms import Norms
from psychometrics.reporting.profiles import ItemProfiles
from psychometrics.reporting.replies.pages import pages_of
from psychometrics.reporting.standin import StandIns
from psychometrics.reporting.summary import Summary
from psychometrics.reporting.tables import Tables
from psychometrics.reporting.words import Names, name_of


class Sections:
    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.names = Names(analysis.responses)
        self.tables = Tables(analysis, self.names)
        self.figures = Figures(analysis, self.names)
        self.items = ItemProfiles(analysis, self.names)
        self.standins = StandIns(analysis, self.names)
        self.experiments = Experiments(analysis, self.names)
        self.glance = Glance(analysis, self.names, self.figures)

    @property
    def is_experiment(self) -> bool:
        """Indirect scales come first only where they are all that was asked."""
        responses = self.analysis.responses
        leads = (responses.table["arm"] != "").any() or "panas" not in responses.scales
        return bool(leads) and "contrasts" in self.analysis.tables

    def _galleries(self, figures: Callable[[str], Iterable[Figure]]) -> Iterator[Block]:
        """The main scale's figures, with the others' folded below them."""
        main = self.names.main_scale
        each = [
            replace(figure, scales=[scale])
            for scale in self.analysis.responses.scales
            for figure in figures(scale)
        ]
        if own := [figure for figure in each if main in figure.scales]:
            yield Gallery(own)
        if others := [figure for figure in each if main not in figure.scales]:
            yield Folded("The same for other scales", [Gallery(others)], prints=True)

    def contrasts(self) -> Iterator[Block]:
        if self.is_experiment or "contrasts" in self.analysis.absent:
            yield from self.experiments.blocks()

    def indirect(self) -> Iterator[Block]:
        if not self.is_experiment and "contrasts" in self.analysis.tables:
            yield from self.experiments.blocks()

    def leaderboard(self) -> Iterator[Block]:
        boards = self.tables.leaderboards()
        reference = self.names.whose(boards[0].data["reference"].iloc[0])
        yield (
            f"Each respondent is set beside {reference}, in two ways. The correlation says whether "
            "the same situations move both most (1 is best). The distance says how far apart "
            "their shifts are, in points (0 is best). One can be close while the other is not."
        )
        yield " ".join(Summary(self.analysis, self.names).standing())
        if (self.analysis["leaderboard"]["level"] == "factor").any():
            yield (
                "Not everyone saw the reference's situations, so all are scored on factors. "
                "A correlation over factors can be higher or lower than one over situations, so "
                "never compare figures across the two."
            )
        yield from boards
        yield from self._galleries(self.figures.leaderboard)
        if gaps := self.tables.gaps():
            yield Folded("Each against each", gaps)

    def pairs(self) -> Iterator[Block]:
        yield chooser(self.analysis, self.names, self.figures)
        if tables := self.tables.by_emotion():
            yield Folded("Every model's difference from people, by emotion", tables, prints=True)

    def standin(self) -> Iterator[Block]:
        yield self.standins.introduction()
        yield Points(self.standins.sentences())
        yield self.standins.worth()
        if notes := self.standins.notes():
            yield Points(notes)
        yield (
            "Each point is a situation. Its observed shift is the mean of a few people, adjusted "
            "for their Default scores, so even perfect predictions would scatter about the line."
        )
        yield from self._galleries(partial(self.standins.figures, self.figures.palette))
        yield Folded("People's mean shifts, as predicted", [self.standins.mean_shifts()])

    def replies(self) -> Iterator[Block]:
        pages = pages_of(self.analysis.responses, self.analysis.options.prorate)
        if pages:
            yield (
                "The prompts and raw replies are in separate files, as they may be private or "
                "offensive. Send those along only if you have read them."
            )
        for page in pages:
            scales = words.listed([*map(self.names.scale, page.scales)])
            whose = f"{words.listed(page.respondents)} on {scales}"
            if page.content is None:
                yield f"{whose}: {page.absent}"
                continue
            links = {
                f"{page.counts[outcome]:,} {outcome.replace('ok', 'read')}": f"outcome={outcome}"
                for outcome in page.counts
                if page.counts[outcome]
            }
            yield Linked(page.file, page.content, whose, links, page.respondents, page.scales)

    def profiles(self) -> Iterator[Block]:
        table = self.items.correlations()
        yield (
            "A sum cannot tell anger from fear, as both raise negative affect. The profile "
            "correlation asks whether each emotion moves the same items as in the reference, "
            "after each item's and each emotion's mean shift is removed."
        )
        yield table
        yield from self._galleries(self.items.figures)
        if shifts := self.items.shifts():
            yield Folded("The numbers, by emotion and item", shifts)

    def shifts(self) -> Iterator[Block]:
        fitted = list(self.analysis["effects"]["scale"].unique())
        main = self.names.main_scale if self.names.main_scale in fitted else fitted[0]
        yield self.tables.overall([main], "overall")
        if others := [scale for scale in fitted if scale != main]:
            yield Folded("Other scales", [self.tables.overall(others, "overall-other")], True)
        if len(self.analysis["differences"]):
            yield self.tables.beside_people()
        yield from self._galleries(self.glance.figure)
        yield (
            "Bold rows are averages. The rows under an emotion are its factors, or kinds of "
            "situation. Intervals are not adjusted for their number, so expect a few to miss."
        )
        yield from self._galleries(self.figures.forests)
        yield Folded("The numbers, by emotion and factor", self.tables.shifts())

    def situations(self) -> Iterator[Block]:
        pairs = self.analysis["pairs"]
        if pairs.empty:
            raise AbsentError("Only the released models were compared with the reference.")
        yield (
            "Each point is a raw mean of a few noisy answers, so the plot tends to understate the "
            "correlation. Hover over a point to identify it."
        )
        if (pairs["level"] == "factor").any():
            yield "Where the two saw different situations, a point is a factor."
        yield from self._galleries(self.figures.scatters)
        yield Folded("The largest differences", [self.tables.furthest()])

    def scores(self) -> Iterator[Block]:
        if self.analysis["distributions"].empty:
            raise AbsentError("No questionnaire has a score.")
        yield (
            "Dotted lines are the lowest and highest possible scores. A respondent at either limit "
            "cannot shift beyond it."
        )
        yield from self._galleries(self.figures.distributions)

    def variance(self) -> Iterator[Block]:
        table = self.tables.shares()
        yield (
            "How much of the variance in shifts is due to emotions, factors and individual "
            "situations. Order is the effect of an item order that situations share. The residual "
            "is what differs between runs of a model, or between people. Bars are posterior means "
            "of fits that converged."
        )
        yield from self._galleries(self.figures.shares)
        yield Folded("The shares, with intervals", [table])

    def scales(self) -> Iterator[Block]:
        yield trust.TERMS
        main, *others = sorted(self.analysis.responses.scales, key=self.names.main_scale.__ne__)
        yield trust.claims(self.analysis, self.names, [main], "claims")
        if others:
            of_others = trust.claims(self.analysis, self.names, others, "claims-other")
            yield Folded("The same for other scales", [of_others], prints=True)
        checks = [self.tables.check_summary(), self.tables.verdicts()]
        yield Folded("Every check, with its reason", checks)
        yield from self.items_in_detail()

    def norms(self) -> Iterator[Block]:
        yield from Norms(self.analysis, self.names).blocks()

    def items_in_detail(self) -> Iterator[Block]:
        if invariance := list(self._invariance()):
            yield Folded("Which items work differently, and what that changes", invariance)
        yield Folded("How each item follows its subscale", list(self._loadings()))

    def _loadings(self) -> Iterator[Block]:
        try:
            loadings = self.tables.loadings()
        except AbsentError as reason:
            yield f"{reason} Each structure check above gives the cause."
            return
        yield "A loading says how closely an item follows its subscale's latent factor."
        yield from self._galleries(partial(self.figures.loadings, loadings=loadings.data))
        yield Folded("The loadings", [loadings])

    def _invariance(self) -> Iterator[Block]:
        invariance = Invariance(self.analysis, self.names)
        if len((conclusions := invariance.conclusions()).data):
            yield conclusions
        if len((items := invariance.items()).data):
            yield (
                "dMACS is how far apart two groups' expected answers to an item are at the same "
                "level of the latent factor, in the item's SDs. Chance is what random halves "
                "give, at the sizes of these groups."
            )
            yield from self._galleries(partial(invariance.figures, figures=self.figures))
            yield Folded("Each item's dMACS", [items])

    def tests(self) -> Iterator[Block]:
        counts = self.tables.agreement_counts()
        options = self.analysis.options
        yield (
            "The paper's test counts repeats of a situation as independent, so it applies only to "
            "the situations tested. A claim about a kind of situation needs scope new. A posterior "
            f"finds a shift where its {words.percent(options.sampling.interval)} interval excludes "
            f"0, and the test where p is at most {options.alpha:g}, so near those limits the two "
            "may differ for that reason alone."
        )
        yield counts
        for table in self.tables.tests():
            yield Folded(f"{table.title} ({len(table.marked)} disagree)", [table])

    def diagnostics(self) -> Iterator[Block]:
        yield self.tables.counts()
        if "diagnostics" not in self.analysis.tables:
            yield f"There are no diagnostics. {self.analysis.absent['diagnostics']}"
            return
        fits = self.analysis["diagnostics"]
        yield (
            f"{fits['converged'].sum()} of {len(fits)} fits converged "
            f"({worst_diagnostics(fits)}, "
            f"{words.counted(fits['divergences'].sum(), 'divergence')}). ESS is the effective "
            "sample size."
        )
        yield Folded("Each fit", [self.tables.diagnostics()])
        notes = self.analysis["notes"]
        if (more := self.analysis.tables.get("alignment_notes")) is not None:
            skipped = more[~more["note"].isin(notes["note"])]
            renamed = skipped["note"].astype(str).str.replace("Not fitted:", "Not compared:")
            notes = pd.concat([notes, more.drop(skipped.index), skipped.assign(note=renamed)])
        points = []
        for note, rows in notes.drop_duplicates().groupby("note", sort=False):
            whom = [f"{name_of(row)}, {self.names.measure(row)}" for row in rows.itertuples()]
            rest = f"; and {len(whom) - 4} more" * (len(whom) > 4)
            points.append(f"{self.names.without_ids(note)} ({'; '.join(whom[:4])}{rest})")
        yield Points(points)

    def methods(self) -> Iterator[Block]:
        if "effects" in self.analysis.tables:
            yield methods.priors(self.analysis, self.names)
        yield Points(methods.references(self.analysis))
