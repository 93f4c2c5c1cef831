"""TensorFlow, with tf.train.CheckpointManager."""

import probe
import tensorflow as tf

tf.keras.utils.set_random_seed(0)
model = tf.keras.Sequential([tf.keras.Input([probe.WIDTH]), tf.keras.layers.Dense(probe.WIDTH)])
optimizer = tf.keras.optimizers.Adam()
optimizer.build(model.trainable_variables)
checkpoint = tf.train.Checkpoint(step=tf.Variable(0), model=model, optimizer=optimizer)
manager = tf.train.CheckpointManager(checkpoint, "out", max_to_keep=2)
manager.restore_or_initialize()
probe.resumed(checkpoint.step)

for step in range(int(checkpoint.step) + 1, probe.STEPS + 1):
    inputs, targets = probe.batch(step)
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean((model(inputs) - targets) ** 2)
    optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
    checkpoint.step.assign(step)
    probe.trained(step)
    if step % probe.SAVE_EVERY == 0:
        manager.save(checkpoint_number=step)
        probe.saved(step)
probe.finished(model.get_weights())
