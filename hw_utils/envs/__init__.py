"""Making environments, and the course's own. Importing this registers them with Gymnasium."""

import gymnasium as gym

LANDER = "CS294Lander-v0"

gym.register(LANDER, "hw_utils.envs.lander:PadLander", max_episode_steps=1000)
for _name in ("Bandit", "Signal", "Delay", "Target"):
    gym.register(f"CS294{_name}-v0", f"hw_utils.envs.probes:{_name}", max_episode_steps=3)
