"""Notices a robot that ignores its commands, or whose state has frozen."""

from collections import deque

import numpy as np

from otil_ros.arrays import Floats, Indices
from otil_ros.control.feedback import Feedback
from otil_ros.robot.layout import Layout

PATIENCE = 0.5  # Seconds for which a robot may be asked to move, and not move at all.
ASKED = 0.05  # A command asks for motion once it has gone this many seconds' way at full speed.
LEAD_SHARE = 0.125  # Or this share of `max_lead`, if that is more: for a robot that is slack.
CRAWL = 0.05  # A velocity below this share of its limit may not overcome friction.
FAINT = 0.05  # The least motion that counts, as a share of what asks for it.
NOISE_SAMPLES, NOISE_MARGIN = 31, 4.0  # The margin is about 6.6 standard deviations.
CREEP_SECONDS, CREEP = 0.4, 0.002  # The same share, for a trend over that time.


class FollowWatch:
    """Watches one controller. Any motion of what it drives, however small, shows that it works.

    While nothing moves, it counts for how long each coordinate is asked to go each way. If the
    robot has followed since `begin`, one such request is a push against something; a second is
    not. A gripper may always squeeze, one way. A velocity whose readings do not change by one bit
    is never taken for a push, since the robot may be driving on unseen.
    """

    def __init__(self, layout: Layout, feedback: Feedback) -> None:
        self.feedback = feedback
        self._names = [layout.action_coordinates[at].label for at in feedback.commands]
        self._is_gripper = layout.is_gripper[feedback.commands]
        self._is_rate = bool(layout.is_rate[feedback.readings].all())
        self._far = np.maximum(ASKED * feedback.speeds, LEAD_SHARE * feedback.leads)
        known = np.isfinite(feedback.fastest)
        self._plain = np.where(known, ASKED * feedback.fastest, self._far.min())
        """A motion of each reading that is never taken for noise."""
        self._bends: deque[Floats] = deque(maxlen=NOISE_SAMPLES)
        self._recent: deque[tuple[float, Floats]] = deque(maxlen=64)
        self._place = self._anchor = np.zeros(len(feedback.readings))
        self._start = self._then = self._travel = np.zeros(len(feedback.commands))
        self._waited = np.zeros((2, len(feedback.commands)))
        self._seen = self._changed = self.moved_at = self._stillness = 0.0
        self._has_followed = False

    def begin(self, now: float, command: Floats) -> None:
        """We take the robot, with `command` in force. A push that was cut short may go on."""
        self._has_followed &= bool(self._waited.any()) and not self.fault()
        self._start = command[self.feedback.commands]
        self._seen = self._changed = now
        self._settle(now, self._start)

    def _settle(self, now: float, command: Floats) -> None:
        self.moved_at, self._then, self._stillness = now, command, 0.0
        self._travel = np.zeros(len(command))
        self._waited[:] = 0

    def see(self, now: float, readings: Floats, command: Floats) -> None:
        """Take new readings, and the command in force, whoever sent it."""
        values, command = readings[self.feedback.readings], command[self.feedback.commands]
        if not self._recent:
            self._seen = now
            self._anchor = self._place if self._is_rate else values
            self._settle(now, values if self.feedback.is_position else command)
        elif (values != self._recent[-1][1]).any():
            self._changed = now
        seconds, self._seen = max(now - self._seen, 0), now
        self._place = self._place + values * seconds if self._is_rate else values
        self._recent.append((now, values))
        if len(self._recent) > 2 and not self._is_rate:
            self._bends.append(np.abs(values - 2 * self._recent[-2][1] + self._recent[-3][1]))
        asked = self._asked(command, seconds)
        if (motion := self._motion()).any():
            way = (command - self._start) * motion if self.feedback.is_position else self._travel**2
            self._has_followed |= bool((way > 0).any())
            self._settle(now, command)
        else:
            self._waited += seconds * np.array([asked > 0, asked < 0])
            self._stillness += seconds * bool(asked[~self._is_gripper].any())
            if self.fault() and self._creeps():
                self._waited[:] = self._stillness = 0

    def _asked(self, command: Floats, seconds: float) -> Floats:
        """Each way in which the commands since the last motion should have moved the robot."""
        if self.feedback.is_position:
            way, gone = command - self._place, command - self._then
            is_far = np.minimum(np.abs(way), np.abs(gone)) > self._far
        else:
            way = command * (np.abs(command) > CRAWL * self.feedback.speeds)
            gone = self._travel = np.clip(self._travel + way * seconds, -self._far, self._far)
            is_far = np.abs(gone) >= self._far
        return np.sign(way) * (is_far & (way * gone > 0))

    def _motion(self) -> Floats:
        """How each reading has moved, where that is more than its noise."""
        motion = self._place - self._anchor
        moved = np.abs(motion) > self._plain
        if not moved.any() and (faint := np.abs(motion) > FAINT * self._plain).any():
            moved = faint & (np.abs(motion) > self._noise())
        self._anchor = np.where(moved, self._place, self._anchor)
        return motion * moved

    def _noise(self) -> Floats | float:
        """More than two readings of a still robot differ by. Smooth motion does not add to it."""
        bends = self._bends
        return NOISE_MARGIN * np.sort(bends, axis=0)[len(bends) // 2] if bends else 0.0

    def _creeps(self) -> bool:
        """Whether the readings have a trend, as where a stiff arm is jammed against a table."""
        rows = [values for time, values in self._recent if self._seen - time <= CREEP_SECONDS]
        if not (self.feedback.is_position and (half := len(rows) // 2)):
            return False
        trend = np.abs(np.mean(rows[-half:], axis=0) - np.mean(rows[:half], axis=0))
        return bool((trend > np.maximum(CREEP * self._plain, self._noise() / half**0.5)).any())

    @property
    def unanswered(self) -> bool:
        """Whether the robot is being asked to move, and nothing shows that it ever followed."""
        return self._stillness > 0 and not self._has_followed

    def doubted(self, command: Floats) -> Indices:
        """The position targets in `command` that were set after the robot last moved."""
        commands = self.feedback.commands
        is_new = np.abs(command[commands] - self._then) > FAINT * self._far
        return commands[is_new & ~self._is_gripper & self.feedback.is_position]

    def fault(self) -> str | None:
        if self._waited.max() <= PATIENCE and self._stillness <= PATIENCE:
            return None
        ignored = self._waited > PATIENCE
        count = ignored[:, ~self._is_gripper].sum() + 2 * ignored.all(axis=0).sum()
        is_frozen = not self.feedback.is_position and self._seen - self._changed > PATIENCE
        if count < 2 and not (self._stillness > PATIENCE and (is_frozen or not self._has_followed)):
            return None
        name = self._names[self._waited.sum(axis=0).argmax()]
        return (
            f"the robot does not follow {self.feedback.topic}: {name} was commanded, and nothing "
            "moved. Its controller may be inactive, or its state frozen or late"
        )
