"""The server's side of receipts. No event on a client proves that its result arrived."""

import threading
from dataclasses import dataclass

from nvflare.apis.event_type import EventType
from nvflare.apis.fl_constant import FLContextKey, ReturnCode
from nvflare.apis.fl_context import FLContext
from nvflare.apis.shareable import Shareable, make_reply
from nvflare.app_common.app_constant import AppConstants
from nvflare.app_common.app_event_type import AppEventType
from nvflare.widgets.widget import Widget

RECEIPT_TOPIC = "taskworker.receipt"
# What has arrived for a task. An error is a return code in place of the result.
NOTHING, AN_ERROR, THE_RESULT = "nothing", "error", "result"


@dataclass
class _Record:
    arrived: str = NOTHING
    accepted: bool | None = None
    processing: bool = False


class ReceiptWidget(Widget):
    """Add it to a job's server components. It tells each site what became of its own results."""

    def __init__(self) -> None:
        super().__init__()
        self._changed = threading.Condition()
        self._records: dict[tuple[str, str], _Record] = {}
        self._uncollected: set[tuple[str, str]] = set()

    def handle_event(self, event_type: str, fl_ctx: FLContext) -> None:
        with self._changed:
            if event_type == EventType.START_RUN:
                fl_ctx.get_engine().register_aux_message_handler(RECEIPT_TOPIC, self._answer)
            elif event_type == EventType.AFTER_TASK_DATA_FILTER:
                self._records.setdefault(_key(fl_ctx), _Record())
            elif event_type == EventType.BEFORE_TASK_RESULT_FILTER:
                self._note_arrival(fl_ctx)
            elif event_type == AppEventType.AFTER_CONTRIBUTION_ACCEPT:
                if (record := self._records.get(_key(fl_ctx))) and record.processing:
                    record.accepted = fl_ctx.get_prop(AppConstants.AGGREGATION_ACCEPTED)
            elif event_type == EventType.AFTER_PROCESS_SUBMISSION:
                if record := self._records.get(_key(fl_ctx)):
                    record.processing = False
                    self._changed.notify_all()
            elif event_type == EventType.CHECK_END_RUN_READINESS and self._uncollected:
                # Or the last round's receipts would go with this process. FLARE bounds the wait.
                fl_ctx.set_prop(FLContextKey.NOT_READY_TO_END_RUN, True, private=True, sticky=False)

    def _note_arrival(self, fl_ctx: FLContext) -> None:
        key = _key(fl_ctx)
        record = self._records.get(key)
        if record is None or record.arrived != NOTHING:
            return  # FLARE drops a second submission.
        code = fl_ctx.get_prop(FLContextKey.TASK_RESULT).get_return_code(ReturnCode.OK)
        record.arrived = THE_RESULT if code == ReturnCode.OK else AN_ERROR
        record.processing = True
        if record.arrived == THE_RESULT:
            self._uncollected.add(key)

    def _answer(self, topic: str, request: Shareable, fl_ctx: FLContext) -> Shareable:
        key = (_peer(fl_ctx), request.get("task_id"))
        with self._changed:
            record = self._records.get(key)
            if record is None:
                return make_reply(ReturnCode.TASK_UNKNOWN)
            # A moment for the aggregator's verdict. Without one, acceptance stays unknown.
            self._changed.wait_for(lambda: not record.processing, timeout=2)
            self._uncollected.discard(key)
            return Shareable({"arrived": record.arrived, "accepted": record.accepted})


def _peer(fl_ctx: FLContext) -> str:
    peer = fl_ctx.get_peer_context()
    return str(peer.get_identity_name()) if peer else ""


def _key(fl_ctx: FLContext) -> tuple[str, str]:
    return _peer(fl_ctx), fl_ctx.get_prop(FLContextKey.TASK_ID)
