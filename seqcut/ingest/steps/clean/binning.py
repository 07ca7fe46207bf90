"""The steps of ``--resample``, in their order."""

from seqcut.ingest.guess import axis, dating, due_readings
from seqcut.ingest.steps.clean import bins
from seqcut.ingest.steps.draft import CleaningStep, Guess

BINNING: tuple[CleaningStep, ...] = (
    Guess("axis", axis.axis_of_bins, reuse=axis.axis_of_bins),
    bins.resolve_overlaps_and_duplicates,
    bins.merge_pivoted_rows,
    Guess("reading_step", due_readings.reading_step),
    dating.check_dates_in_utc,
    bins.drop_repeated_readings,
    bins.zero_fill_readings,
    bins.refuse_totals_for_events,
    Guess("due_readings", due_readings.due_readings, reuse=due_readings.completed_due_readings),
    bins.gather_into_bins,
)
