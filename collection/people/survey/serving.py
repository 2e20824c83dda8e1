"""`evoked survey`: serve the study until stopped, and keep its files current."""

import logging
import select
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from collection.asking.database import only_process_in
from collection.base.settings import SurveySettings
from collection.materials.wording import say_caveat
from collection.people.exclusions import count_of_people
from collection.people.survey.results import write_results
from collection.people.survey.store import FILE_NAME, SurveyStore, open_survey
from collection.people.survey.study import Study, make_study, survey_folder
from psychometrics.base.errors import EvokedError, InputError, missing_extra
from psychometrics.base.progress import say

_SECONDS_BETWEEN_WRITES = 30
# Windows has no poll(), and its select() takes at most 512 sockets.
_MOST_CONNECTIONS = 900 if hasattr(select, "poll") else 500


def run_survey(settings: SurveySettings) -> None:
    study = make_study(settings)
    if study.options.preview:
        _preview(study)
        return
    out = survey_folder(settings, study.scale)
    if not (out / FILE_NAME).exists() and ((out / "responses.csv").exists() or not settings.serve):
        raise InputError(f"{out} holds no survey, and may hold other work. Choose another out=.")
    with only_process_in(out), open_survey(study, out) as store:
        say_caveat(study.scale)
        if store.without_note:
            say(
                f"The first {count_of_people(store.without_note)} to answer did not see "
                f'"{study.wording.note}" Those who follow do.'
            )
        files = _Files(study, store, settings, out)
        if settings.serve:
            with files.kept_current():
                _serve(study, store, files.try_to_write)
        counts = files.write()
        with suppress(OSError):  # The terminal may have been closed.
            print(counts)
            say(f"The survey's files are in {out}.")


def _preview(study: Study) -> None:
    with TemporaryDirectory() as folder, open_survey(study, Path(folder)) as store:
        say("This is a preview. Nothing that is entered is kept.")
        _serve(study, store, lambda: True)


class _Files:
    def __init__(
        self, study: Study, store: SurveyStore, settings: SurveySettings, out: Path
    ) -> None:
        self._study, self._store, self._settings, self._out = study, store, settings, out
        self._lock, self._written_at = threading.Lock(), -1

    def write(self) -> str:
        with self._lock:
            changes = self._store.changes  # Read first, so that a page handed in now is not missed.
            sample = write_results(self._study, self._store.people(), self._settings, self._out)
            self._written_at = changes
            return str(sample)

    def try_to_write(self) -> bool:
        try:
            self.write()
        except EvokedError as error:
            say(str(error))
            return False
        return True

    @contextmanager
    def kept_current(self) -> Iterator[None]:
        stopped = threading.Event()
        (writer := threading.Thread(target=self.keep_current, args=[stopped])).start()
        try:
            yield
        finally:
            stopped.set()
            writer.join()

    def keep_current(self, stopped: threading.Event) -> None:
        while not stopped.wait(_SECONDS_BETWEEN_WRITES):
            if self._written_at != self._store.changes:
                self.try_to_write()


def _serve(study: Study, store: SurveyStore, after_withdrawal: Callable[[], object]) -> None:
    try:
        import waitress

        from collection.people.survey.pages import MAX_REQUEST_BYTES, make_app
    except ModuleNotFoundError:
        raise missing_extra("The survey", "survey") from None

    options = study.options
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A short queue is no news.
    try:
        server = waitress.create_server(
            make_app(study, store, after_withdrawal),
            **{"host": options.host, "port": options.port, "ident": "survey"},
            **{"max_request_body_size": MAX_REQUEST_BYTES, "max_request_header_size": 32_000},
            # Every page waits for the one store, so more threads would only contend.
            **{"threads": 1, "connection_limit": _MOST_CONNECTIONS, "asyncore_use_poll": True},
        )
    except (OSError, ValueError, OverflowError) as error:
        raise EvokedError(
            f"Cannot listen on {options.host}, port {options.port} ({error}). Choose another "
            "survey.port= or survey.host=."
        ) from None
    address = f"http://{options.host}:{getattr(server, 'effective_port', options.port)}"
    n = sum(map(bool, study.quotas.values()))
    say(
        f"{study.scale.name} with {n:,} situation{'s' * (n != 1)}, for up to "
        f"{count_of_people(sum(study.quotas.values()))}. Ctrl-C stops it.\n"
        f"Survey:   {address}/\nProgress: {address}/progress?token={store.progress_token}"
    )
    _stop_at_signals()
    try:
        server.run()  # It returns on Ctrl-C.
    finally:
        server.close()


def _stop_at_signals() -> None:
    """As at Ctrl-C. Under nohup, a closed terminal is meant to stop nothing."""
    stops = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    stops = [each for each in stops if signal.getsignal(each) != signal.SIG_IGN]

    def stop(*_: object) -> None:
        for each in stops:  # A terminal and its shell each send one, and the files must be written.
            signal.signal(each, signal.SIG_IGN)
        raise KeyboardInterrupt

    for each in stops:
        with suppress(ValueError):  # Only the main thread may.
            signal.signal(each, stop)
