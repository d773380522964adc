//! What an engine stands on: the store, the workspace and the sandbox.

use super::restore::Restorer;
use super::site::{Site, secrets_of};
use super::{Front, delivery};
use crate::config::{Settings, state_folder};
use crate::error::{IoContext, Result};
use crate::events::Event;
use crate::run::Run;
use crate::sandbox::Sandbox;
use crate::secrets::Secrets;
use crate::store::Store;
use crate::workspace::{Repository, Workspace, WorkspaceLock};

pub(super) struct Footing {
    pub store: Store,
    pub workspace: Workspace,
    pub sandbox: Sandbox,
    pub secrets: Secrets,
    pub lock: Option<WorkspaceLock>,
}

impl Footing {
    pub fn to_work(settings: &Settings, run: &mut Run, front: &dyn Front) -> Result<Self> {
        let site = Site::open(settings, &run.workspace)?;
        site.prune(settings.config.retention)?;
        let secrets = secrets_of(&site.workspace, settings);
        let Site { store, mut workspace, lock, mut warnings } = site;
        run.workspace = workspace.root().to_owned();

        delivery::make_copy(run, &workspace)?;
        let mut sandbox = Sandbox::new(settings, run.root(), store.folder())?;
        if let Some(obstacle) = sandbox.obstacle().filter(|_| run.options.yes || !front.is_attended()) {
            return Err(obstacle);
        }
        if run.options.isolate {
            workspace = workspace.into_copy(run.root(), &run.id);
            sandbox.also_read(Repository::around(&run.workspace)?.own_path("objects")?);
            warnings.extend(Restorer { workspace: &workspace, settings }.recover(&store, &run.workspace)?);
        }
        warnings.into_iter().for_each(|message| front.event(&Event::Warning { message }));
        Ok(Self { store, workspace, sandbox, secrets, lock: Some(lock) })
    }

    /// Takes no lock and needs no working sandbox, so nothing may be written or run on it.
    pub fn to_read(settings: &Settings, run: &mut Run, _: &dyn Front) -> Result<Self> {
        let store = Store::open(&state_folder()?)?;
        run.workspace = run.workspace.canonicalize().cannot("find the workspace")?;
        let workspace = Workspace::open(&run.workspace, store.folder(), &settings.config.snapshots)?;
        let secrets = secrets_of(&workspace, settings);
        let sandbox = Sandbox::new(settings, &run.workspace, store.folder())?;
        Ok(Self { store, workspace, sandbox, secrets, lock: None })
    }
}
