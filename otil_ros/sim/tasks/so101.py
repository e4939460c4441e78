"""Three tasks for an SO-101: pick and place, stack, and open a drawer."""

import cmath
import math

import numpy as np

from otil_ros.arrays import Floats
from otil_ros.sim.tasks.arm import GRIP, PITCH, YAW, ArmTask, Plan, up

# The readings of all three: the joints, the object, the tool, and a second object's x and y.
JOINTS, OBJECT, TOOL, OTHER = slice(0, 6), slice(6, 9), slice(9, 12), slice(12, 14)
# The offsets in so101.xml, as reach + i height.
PAN_AXIS, SHOULDER = 0.03884, 0.03039 + 0.1166j
UPPER_ARM, FOREARM, HAND = 0.028 + 0.11257j, 0.1349 + 0.0052j, 0.1561
JAW = 0.0045  # From the wrist's roll axis to the tool, towards the moving jaw.
CLOSED, MOST_FLEX = -0.05, 1.6


class So101Task(ArmTask):
    """Yaw is the direction in which the moving jaw opens, and a pitch of pi / 2 points down."""

    speeds = np.array([0.165, 0.165, 0.12, 1.0, 0.6, 1.0])

    def measured(self, readings: Floats) -> Floats:
        pan, lift, elbow, flex, roll, grip = readings[JOINTS]
        return np.array([*readings[TOOL], roll - pan, lift + elbow + flex, grip])

    def command(self, motion: Floats, readings: Floats, period: float) -> Floats:
        self.target += self.speeds * period * motion
        x, y, z, yaw, pitch, grip = self.target
        across = complex(x - PAN_AXIS, y) - cmath.rect(JAW, yaw)
        pan, tool = -cmath.phase(across), complex(abs(across), z)
        lift, elbow, flex = _bend(tool, pitch)
        while flex > MOST_FLEX:  # High up or far out, the jaws cannot point straight down.
            pitch -= 0.005
            lift, elbow, flex = _bend(tool, pitch)
        return np.array([pan, lift, elbow, flex, yaw + pan, grip])

    def grasp(self, yaw: float, clearance: float) -> Plan:
        """Come down on the object with the fixed jaw `clearance` further off, and close."""
        rng = self.rng
        self.goal[[YAW, PITCH, GRIP]] = yaw, rng.uniform(1.42, 1.55), rng.uniform(0.5, 0.65)
        aside = -clearance * np.array([math.cos(yaw), math.sin(yaw), 0]) + self.slip(0.001)
        yield from self.go(0.04, self.seen[OBJECT] + aside + up(0.06))
        yield from self.go(0.008, self.seen[OBJECT] + aside + up(rng.uniform(0.03, 0.04)))
        yield from self.go(0.004, self.seen[OBJECT] + aside + up(0.002))
        yield from self.go(0.004, grip=CLOSED)

    def carry(self, place: Floats, aim: float) -> Plan:
        """Put the cube's middle at `place`. If the cube stays behind, go back for it."""
        rng = self.rng
        while True:
            yield from self.grasp(rng.uniform(-0.15, 0.15), 0.008)
            height = place[2] + rng.uniform(0.04, 0.06)
            yield from self.go(0.025, np.append(self.goal[:2], height))
            self.goal[YAW] += rng.uniform(0.1, 0.4)
            yield from self.go(0.06, np.append(place[:2], height))
            if math.dist(self.seen[OBJECT], self.seen[TOOL]) < 0.02:
                break
        place = place + self.seen[TOOL] - self.seen[OBJECT] + self.slip(aim)
        yield from self.go(0.015, place + up(0.025))
        yield from self.go(0.004, place + up(0.001))
        yield from self.let_go()

    def let_go(self) -> Plan:
        """Open, ease the fixed jaw off the object, and rise."""
        yaw = self.goal[YAW]
        yield from self.go(0.012, grip=self.rng.uniform(0.4, 0.5))
        off = self.goal[:3] - 0.009 * np.array([math.cos(yaw), math.sin(yaw), 0])
        yield from self.go(0.003, off)
        yield from self.go(0.008, off + up(self.rng.uniform(0.04, 0.06)))


def _bend(tool: complex, pitch: float) -> tuple[float, float, float]:
    """The shoulder, elbow and wrist angles that put the tool at reach + i height."""
    wrist = tool - SHOULDER - cmath.rect(HAND, -pitch)
    a, b, c = abs(UPPER_ARM), abs(FOREARM), abs(wrist)
    upper = cmath.phase(wrist) + math.acos(min((a * a + c * c - b * b) / (2 * a * c), 1))
    lift = cmath.phase(UPPER_ARM) - upper
    elbow = cmath.phase(FOREARM / (wrist - cmath.rect(a, upper))) - lift
    return lift, elbow, pitch - lift - elbow


class Pick(So101Task):
    def plan(self) -> Plan:
        return self.carry(np.array([0.20, 0.12, 0.0125]), aim=0.007)


class Stack(So101Task):
    def plan(self) -> Plan:
        return self.carry(np.append(self.seen[OTHER], 0.0525), aim=0.003)


class Drawer(So101Task):
    def plan(self) -> Plan:
        outward = self._outward()
        yield from self.grasp(math.atan2(-outward[0], outward[1]), 0.002)
        pull = self.rng.uniform(0.065, 0.075) * self._outward()
        yield from self.go(0.004, self.goal[:3] + pull)
        yield from self.let_go()

    def _outward(self) -> Floats:
        """The direction in which the drawer opens."""
        way = self.seen[OBJECT][:2] - self.seen[OTHER]
        return np.append(way / math.hypot(*way), 0.0)
