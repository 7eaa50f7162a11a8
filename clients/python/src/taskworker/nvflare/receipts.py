"""The site's side of receipts: asks the server's widget, and records only what it says."""

from nvflare.apis.fl_constant import ReservedKey, ReservedTopic, ReturnCode, SiteType
from nvflare.apis.fl_context import FLContext
from nvflare.apis.shareable import Shareable, make_reply

from taskworker.errors import TaskNotFound
from taskworker.nvflare.widget import AN_ERROR, RECEIPT_TOPIC, THE_RESULT
from taskworker.task import Task

_ANSWER_SECONDS = 5.0


class Receipts:
    """The tasks whose results have left `execute`, until it is known what became of them."""

    def __init__(self) -> None:
        self._owed: dict[str, Task] = {}
        self._server_has_widget = True

    def expect(self, task_id: str, task: Task) -> None:
        if "receipt" not in task.spec:
            self._owed[task_id] = task

    def collect(self, fl_ctx: FLContext) -> list[Task]:
        """Returns those that the server is done with. The others are asked about next time."""
        done, latest = [], next(reversed(self._owed), None)
        for task_id, task in list(self._owed.items()):
            try:
                if self._server_has_widget:
                    is_done = self._give_receipt(task_id, task, fl_ctx)
                else:  # That a task is closed does not tell whether its result arrived.
                    is_done = task_id != latest and _is_closed(task_id, fl_ctx)
                if is_done:
                    done.append(self._owed.pop(task_id))
            except TaskNotFound:
                del self._owed[task_id]
        return done

    def _give_receipt(self, task_id: str, task: Task, fl_ctx: FLContext) -> bool:
        answer = self._ask_widget(task_id, fl_ctx)
        closed = False
        if answer.get("arrived") not in (None, THE_RESULT, AN_ERROR):
            closed = _is_closed(task_id, fl_ctx)
            answer = self._ask_widget(task_id, fl_ctx)  # Its arrival may be what closed it.

        arrived = answer.get("arrived")
        if arrived == THE_RESULT:
            task.receipt("Received", accepted=answer["accepted"])
        elif arrived == AN_ERROR:  # As when a privacy filter refuses the result.
            task.receipt("Abandoned")
        elif arrived and closed:
            task.receipt("TaskClosed")
        return "receipt" in task.spec

    def _ask_widget(self, task_id: str, fl_ctx: FLContext) -> Shareable:
        answer = _ask(RECEIPT_TOPIC, Shareable({"task_id": task_id}), fl_ctx)
        if answer.get_return_code() == ReturnCode.TOPIC_UNKNOWN:
            self._server_has_widget = False
        return answer


def _is_closed(task_id: str, fl_ctx: FLContext) -> bool:
    check = Shareable()
    check.set_header(ReservedKey.TASK_ID, task_id)
    code = _ask(ReservedTopic.TASK_CHECK, check, fl_ctx).get_return_code()
    return bool(code == ReturnCode.TASK_UNKNOWN)


def _ask(topic: str, request: Shareable, fl_ctx: FLContext) -> Shareable:
    answers = fl_ctx.get_engine().send_aux_request(
        targets=[SiteType.SERVER],
        topic=topic,
        request=request,
        timeout=_ANSWER_SECONDS,
        fl_ctx=fl_ctx,
        optional=True,
    )
    answer = (answers or {}).get(SiteType.SERVER)
    return answer if isinstance(answer, Shareable) else make_reply(ReturnCode.COMMUNICATION_ERROR)
