use super::{Common, log, signals};
use crate::error::Result;

pub fn execute(common: &Common) -> Result<()> {
    let settings = common.settings()?;
    let cancel = signals::cancel_on_signal()?;
    log::hand_to_daemon(&settings, common.json)?;
    crate::temporal::serve(settings, &cancel)
}
