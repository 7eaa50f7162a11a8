"""Prints one row for each change of phase, with a lane for each GPU that shows its holder."""

import time

from demo.terminal import BOLD, CYAN, DIM, GREEN, RED, YELLOW, paint
from testbed.api import Json
from testbed.grants import devices
from testbed.task import FINAL_PHASES

Gpu = tuple[str, int]

LANE_WIDTH = 10
# The phases in which a task holds its GPUs.
MARKS = {"Starting": "○", "Running": "●", "Settling": "◌", "Fenced": "!"}
COLOURS = {"Queued": DIM, "Starting": CYAN, "Running": GREEN, "Settling": YELLOW, "Succeeded": BOLD}


def name_gpus(gpus: set[Gpu]) -> str:
    return f"{min(gpus)[0]} GPU {'+'.join(str(number) for _, number in sorted(gpus))}"


class Timeline:
    def __init__(self, gpus: list[Gpu]) -> None:
        self.gpus = gpus
        self.statuses: dict[str, Json] = {}
        self.last_holder: dict[Gpu, str] = {}
        self.started = time.monotonic()
        legend = (paint(f"{MARKS[phase]} {phase}", COLOURS[phase]) for phase in list(MARKS)[:3])
        print("  " + "   ".join([*legend, paint("· free", DIM)]) + "\n")
        print(paint(" " * 8 + "".join(name_gpus({gpu}).ljust(LANE_WIDTH) for gpu in gpus), BOLD))

    @property
    def finished(self) -> int:
        return sum(status["phase"] in FINAL_PHASES for status in self.statuses.values())

    def show(self, taskworker: Json) -> None:
        name, status = taskworker["metadata"]["name"], taskworker.get("status")
        if not status or status["phase"] == self.statuses.get(name, {}).get("phase"):
            return
        self.statuses[name] = status
        clock = paint(f"{time.monotonic() - self.started:5.1f}s", DIM)
        lanes = "".join(map(self._lane, self.gpus))
        story = paint(self._story(name, status), COLOURS.get(status["phase"], RED))
        print(f"{clock}  {lanes}{name:<8}{story}")
        if status["phase"] == "Starting":
            self.last_holder.update(dict.fromkeys(devices(status["allocation"]), name))

    def _lane(self, gpu: Gpu) -> str:
        for name, status in self.statuses.items():
            phase = status["phase"]
            if phase in MARKS and gpu in devices(status["allocation"]):
                return paint(f"{MARKS[phase]} {name}".ljust(LANE_WIDTH), COLOURS.get(phase, RED))
        return paint("·".ljust(LANE_WIDTH), DIM)

    def _story(self, name: str, status: Json) -> str:
        match status["phase"]:
            case "Queued":
                return f"queued: {status['reason']}"
            case "Starting":
                granted = devices(status["allocation"])
                before = sorted(
                    {self.last_holder[gpu] for gpu in granted & self.last_holder.keys()}
                )
                handover = f" from {', '.join(before)}" if before else ""
                return f"gets {name_gpus(granted)}{handover}"
            case "Running":
                return "runs"
            case "Settling":
                return "exited; held until proven gone"
            case "Succeeded":
                return f"settled; frees {name_gpus(devices(status['allocation']))}"
        return f"{status['phase']}: {status['message']}"
