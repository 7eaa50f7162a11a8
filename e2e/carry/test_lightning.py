"""Lightning's patched Trainer, whose callbacks receive and send."""

import pytest
import pytorch_lightning  # noqa: F401 - once, before the forks
from lifetimes import Stopped
from scripts import whole

SET_UP = """
import nvflare.client.lightning
import pytorch_lightning as pl
import torchmetrics

class Lit(pl.LightningModule):
    def __init__(self, rate=0.01):
        super().__init__()
        self.save_hyperparameters()
        self.net, self.error = make_model(nn.Dropout()), torchmetrics.MeanSquaredError()
    def training_step(self, batch, _):
        loss = (self.net(batch[0]) - batch[1]).square().mean()
        self.log("loss", loss, on_epoch=True, prog_bar=True)
        return loss
    def validation_step(self, batch, _):
        self.error(self.net(batch[0]), batch[1])
        self.log("error", self.error)
    def test_step(self, batch, _):
        self.log("test", self.net(batch[0]).mean())
    def predict_step(self, batch, _):
        return self.net(batch[0])
    def train_dataloader(self):
        return shuffled
    def configure_optimizers(self):
        optimizer = torch.optim.Adam(self.parameters(), self.hparams.rate)
        return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5)]

lit, shuffled = Lit(), DataLoader(data, 4, shuffle=True)
"""
ROUNDS = """
    trainer = pl.Trainer(max_epochs=1, {})
    nvflare.client.lightning.patch(trainer)
    while flare.is_running():
        trainer.validate(lit, loader)
        if flare.is_train():
            trainer.fit(lit, val_dataloaders=loader)
            trainer.test(lit, loader, ckpt_path="best")
            trainer.predict(lit, loader, ckpt_path="best")
"""


@pytest.mark.parametrize(
    "options",
    [
        "",
        "limit_train_batches=3, accumulate_grad_batches=2, logger=pl.loggers.CSVLogger('logs'), "
        "callbacks=[pl.callbacks.EarlyStopping('error'), pl.callbacks.LearningRateMonitor(), "
        "pl.callbacks.ModelCheckpoint(monitor='error'), pl.callbacks.TQDMProgressBar()]",
    ],
    ids=["defaults", "callbacks"],
)
def test_weights_equal_the_resident_run(assert_carried, options):
    assert_carried(whole(SET_UP, ROUNDS.format(options)), ("train", "train", "validate", "train"))


def test_a_loop_that_only_the_trainer_asks_in_stops(site):
    script = """
        trainer = pl.Trainer(max_epochs=1, logger=False, enable_checkpointing=False)
        nvflare.client.lightning.patch(trainer)
        for _ in range(3):
            trainer.fit(lit)
    """
    with pytest.raises(Stopped, match=r"in the middle of its own run(.|\n)*while flare.is_running"):
        site(whole(SET_UP, script)).task(0)
