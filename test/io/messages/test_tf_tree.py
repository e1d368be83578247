import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from robot_messages import create_rotation
from scipy.spatial.transform import Rotation

from robot_audition.errors import InputError
from robot_audition.io.messages.pose import tf_tree
from robot_audition.io.messages.pose.tf_tree import TfTree
from robot_audition.io.rotations import IDENTITY, to_yaw_pitch_roll

seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)


def to_quaternion(rotation):
    return tuple(rotation.as_quat().tolist())


def compute_angle_error(quaternion, rotation):
    return (Rotation.from_quat(quaternion).inv() * rotation).magnitude()


@seeded
@given(st.integers(0, 2**32 - 1), st.integers(2, 9))
def test_any_chain_equals_the_product_of_its_links_in_any_order_of_arrival(seed, count):
    rng, time = np.random.default_rng(seed), 0.37
    in_root, links = [Rotation.identity()], []
    for child in range(1, count):
        parent, start = int(rng.integers(child)), Rotation.from_rotvec(rng.normal(size=3))
        spin = rng.normal(size=3) * rng.integers(2)
        in_root.append(in_root[parent] * start * Rotation.from_rotvec(spin * time))
        for t in (0.0, rng.uniform(0.1, 0.5), 0.6):
            q = np.array(to_quaternion(start * Rotation.from_rotvec(spin * t))) * rng.choice(
                [-1, 1]
            )
            links.append((f"/f{parent}", f"f{child}", t, tuple(q.tolist()), not spin.any()))
    tree = TfTree()
    for index in rng.permutation(len(links)):
        tree.add_transform(*links[index])
    a, b = rng.integers(count, size=2)
    assert (
        compute_angle_error(
            tree.find_chain(f"f{a}", f"f{b}").compute_rotation(time), in_root[a].inv() * in_root[b]
        )
        < 1e-6
    )


@seeded
@given(st.floats(-179, 179), st.floats(-85, 85), st.floats(-179, 179))
def test_angles_against_scipy(yaw, pitch, roll):
    actual = np.degrees(to_yaw_pitch_roll(to_quaternion(create_rotation(yaw, pitch, roll))))
    np.testing.assert_allclose(actual, [yaw, pitch, roll], atol=1e-6)


@seeded
@given(st.lists(st.tuples(st.sampled_from("abcde"), st.sampled_from("abcde")), max_size=20))
def test_no_order_of_links_makes_a_loop(links):
    tree, parents = TfTree(), {}
    for parent, child in links:
        ancestors = [parent]
        while ancestors[-1] in parents:
            ancestors.append(parents[ancestors[-1]])
        if child in ancestors:
            with pytest.raises(InputError, match="loop"):
                tree.add_transform(parent, child, 0.0, IDENTITY)
        else:
            tree.add_transform(parent, child, 0.0, IDENTITY)
            parents[child] = parent
    assert all(tree.find_chain(parent, child) for child, parent in parents.items())


def test_a_chain_is_sampled_as_often_as_its_fastest_link_but_not_past_its_slowest():
    tree = TfTree()
    for time in (0.0, 0.5):
        tree.add_transform("odom", "base", time, IDENTITY)
    for time in (0.1, 0.2, 0.6):
        tree.add_transform("base", "head", time, IDENTITY)
    assert tree.find_chain("odom", "head").get_times_after(-1) == [0.1, 0.2, 0.5]
    assert tree.find_chain("odom", "elsewhere") is None


def test_a_jump_back_clears_only_dynamic_links():
    tree = TfTree()
    tree.add_transform("head", "imu", 0.0, to_quaternion(create_rotation(roll=90)), is_static=True)
    tree.add_transform("base", "head", 50.0, IDENTITY)
    tree.add_transform("odom", "base", 50.0, IDENTITY)
    tree.add_transform("odom", "base", 1.0, to_quaternion(create_rotation(30)))
    assert tree.find_chain("odom", "head") is None
    assert (
        compute_angle_error(
            tree.find_chain("odom", "base").compute_rotation(50.0), create_rotation(30)
        )
        < 1e-9
    )
    assert (
        compute_angle_error(
            tree.find_chain("head", "imu").compute_rotation(1.0), create_rotation(roll=90)
        )
        < 1e-9
    )


def test_history_and_the_number_of_frames_are_bounded():
    tree = TfTree()
    for step in range(10_000):
        tree.add_transform("odom", "head", step / 100, IDENTITY)
    times = tree.find_chain("odom", "head").get_times_after(0)
    assert tf_tree.HISTORY_S <= times[-1] - times[0] <= 2 * tf_tree.HISTORY_S
    with pytest.raises(InputError, match="frames"):
        for number in range(tf_tree.MAX_FRAMES + 1):
            tree.add_transform("odom", f"marker_{number}", 0.0, IDENTITY)
