"""The homework's lander: Gymnasium's craft, with six actions and a pad that moves.

The craft and its drawing are inherited. The engines are fired here, on plain floats, which takes
half the time of Gymnasium's step; a test holds the flight to Gymnasium's continuous lander.
Points in the plane are complex numbers.
"""

import cmath
import math
from itertools import pairwise
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.box2d import lunar_lander as craft

WIDTH, HEIGHT = craft.VIEWPORT_W / craft.SCALE, craft.VIEWPORT_H / craft.SCALE
POINTS = 11  # of the terrain
MAX_STEPS = 1000  # counting the idle one that a reset takes
IDLE = 1
# What a throttle of 0.75 gives on Gymnasium's continuous lander.
MAIN_POWER, SIDE_POWER = 0.875, 0.75
_SIDE_ENGINE_LEVER = 17


class PadLander(craft.LunarLander):
    """Actions 3 to 5 fire the main engine, and `action % 3` steers left, not at all, or right.

    An observation is x, height, their velocities, angle, spin, two leg contacts and the pad's x.
    """

    lander: Any
    moon: Any

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(render_mode=render_mode)
        self.action_space = gym.spaces.Discrete(6)
        self.observation_space = gym.spaces.Box(-np.inf, np.inf, (9,), np.float32)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        self._steps: int | None = None
        super().reset(seed=seed)
        return self._observation, {}

    def _move_pad(self) -> None:
        centre = int(self.np_random.integers(1, POINTS - 1))
        heights = self.np_random.uniform(0, HEIGHT / 2, POINTS + 1)
        heights[np.arange(centre - 2, centre + 3)] = self.helipad_y
        smooth = 0.33 * (np.roll(heights, 1) + heights + np.roll(heights, -1))
        xs = np.linspace(0, WIDTH, POINTS).tolist()
        self.helipad_x1, self.helipad_x2 = xs[centre - 1], xs[centre + 1]
        self._pad = 2 * xs[centre] / WIDTH - 1

        self.world.DestroyBody(self.moon)
        self.moon = self.world.CreateStaticBody()
        self.moon.CreateEdgeFixture(vertices=[(0, 0), (WIDTH, 0)])
        self.sky_polys = []
        for left, right in pairwise(zip(xs, smooth.tolist(), strict=False)):
            self.moon.CreateEdgeFixture(vertices=[left, right], friction=0.1)
            self.sky_polys.append([left, right, (right[0], HEIGHT), (left[0], HEIGHT)])

    def _fire(self, at: complex, exhaust: complex, density: float, power: float) -> None:
        point = (at.real, at.imag)
        self.lander.ApplyLinearImpulse((-exhaust.real, -exhaust.imag), point, True)
        if self.render_mode:
            flame = self._create_particle(density, *point, power)
            flame.ApplyLinearImpulse((exhaust.real, exhaust.imag), point, True)

    def _fly(self, main: bool, steer: int) -> None:
        first, second = self.np_random.random(2).tolist()
        along, across = (2 * first - 1) / craft.SCALE, (2 * second - 1) / craft.SCALE
        if main or steer:
            centre = self.lander.position
            position = complex(centre.x, centre.y)
            down = -1j * cmath.exp(1j * self.lander.angle)
            if main:
                nozzle = down * complex(
                    craft.MAIN_ENGINE_Y_LOCATION / craft.SCALE + 2 * along, -across
                )
                exhaust = nozzle * craft.MAIN_ENGINE_POWER * MAIN_POWER
                self._fire(position + nozzle, exhaust, 3.5, MAIN_POWER)
            if steer:
                nozzle = down * complex(
                    along, -3 * across - steer * craft.SIDE_ENGINE_AWAY / craft.SCALE
                )
                mount = complex(
                    down.real * _SIDE_ENGINE_LEVER, down.imag * craft.SIDE_ENGINE_HEIGHT
                )
                exhaust = nozzle * craft.SIDE_ENGINE_POWER * SIDE_POWER
                self._fire(position + nozzle - mount / craft.SCALE, exhaust, 0.7, SIDE_POWER)
        self.world.Step(1 / craft.FPS, 180, 60)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if self._steps is None:  # the idle step with which Gymnasium's reset ends
            self._move_pad()
            self._steps, self._shaping, action = 0, 0.0, IDLE
        if not 0 <= action < 6:
            raise ValueError(f"The lander's actions are 0 to 5, not {action}.")
        main, steer = bool(action >= 3), int(action) % 3 - 1
        self._fly(main, steer)
        self._steps += 1

        body = self.lander
        position, velocity, angle = body.position, body.linearVelocity, body.angle
        x = 2 * position.x / WIDTH - 1
        height = 2 * (position.y - self.helipad_y - craft.LEG_DOWN / craft.SCALE) / WIDTH
        vx, vy = velocity.x * WIDTH / 2 / craft.FPS, velocity.y * HEIGHT / 2 / craft.FPS
        left, right = self.legs[0].ground_contact, self.legs[1].ground_contact
        spin = 20 * body.angularVelocity / craft.FPS
        self._observation = np.array(
            (x, height, vx, vy, angle, spin, left, right, self._pad), np.float32
        )

        distance = math.hypot(x - self._pad, height)
        shaping = 10 * (left + right) - 100 * (distance + math.hypot(vx, vy) + abs(angle))
        reward = shaping - self._shaping - 0.3 * MAIN_POWER * main - 0.03 * SIDE_POWER * abs(steer)
        self._shaping = shaping

        lost = self.game_over or abs(x) >= 1
        on_pad = height <= 0 and self.helipad_x1 <= position.x <= self.helipad_x2
        terminated = lost or (on_pad and left and right) or not body.awake
        truncated = self._steps >= MAX_STEPS
        if lost:
            reward = -100.0
        elif on_pad and (terminated or truncated):
            reward = 100.0
        if self.render_mode == "human":
            self.render()
        return self._observation, reward, terminated, truncated, {}
