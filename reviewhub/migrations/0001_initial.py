import datetime
import django.db.models.deletion
import django.db.models.functions.comparison
import django.utils.timezone
import reviewhub.models.fields
from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import ProjectState


class AllAtOnce(migrations.SeparateDatabaseAndState):
    """One by one, each step would rebuild most models and many tables, which takes seconds."""

    reversible = False

    def state_forwards(self, app_label: str, state: ProjectState) -> None:
        vars(state).pop("apps", None)
        super().state_forwards(app_label, state)

    def database_forwards(
        self, app_label: str, editor: BaseDatabaseSchemaEditor, _: ProjectState, state: ProjectState
    ) -> None:
        for model in state.apps.get_app_config(app_label).get_models():
            editor.create_model(model)


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    steps = [
        migrations.CreateModel(
            name="Person",
            fields=[
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("usr", ordered=False),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("email", models.EmailField(max_length=254, unique=True)),
                ("name", models.CharField(max_length=100)),
                ("is_active", models.BooleanField(default=True)),
                ("is_admin", models.BooleanField(default=False)),
                ("is_auditor", models.BooleanField(default=False)),
                ("is_customer", models.BooleanField(default=False)),
                ("vouched_by", models.JSONField(default=list)),
                ("session_generation", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Allowance",
            fields=[
                (
                    "account",
                    reviewhub.models.fields.IdField(
                        max_length=40, primary_key=True, serialize=False
                    ),
                ),
                ("reads_full_at", models.DateTimeField()),
                ("writes_full_at", models.DateTimeField()),
                ("paused_until", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Audit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("requested_at", models.DateTimeField()),
                ("alive_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("entries", models.BigIntegerField(default=0)),
                ("problem_count", models.BigIntegerField(default=0)),
                ("problems", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Chunk",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveIntegerField()),
                ("text", models.TextField()),
                ("headings", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="Consumer",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("con"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "slot",
                    models.CharField(
                        choices=[
                            ("a", "Agent A"),
                            ("b", "Agent B"),
                            ("work", "Working agent"),
                            ("pull", "Pull consumer"),
                        ],
                        max_length=10,
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=256)),
                ("agent_id", models.CharField(blank=True, max_length=200)),
                ("pinned", models.JSONField(default=dict)),
                ("setup", models.JSONField(default=dict)),
                ("removed_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("ers"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("record", "A record"),
                            ("proposal", "A proposal"),
                            ("source", "A source"),
                            ("scope", "The whole scope"),
                            ("retention", "Records past their retention period"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "target_id",
                    reviewhub.models.fields.IdField(blank=True, db_index=True, max_length=40),
                ),
                ("requested_by", reviewhub.models.fields.IdField(max_length=40)),
                ("requested_at", models.DateTimeField()),
                (
                    "step",
                    models.CharField(
                        choices=[
                            ("stop", "Stop delivery and pending work"),
                            ("await_writers", "Wait for requests already under way"),
                            ("stores", "Delete the memories and redact every version"),
                            ("sessions", "Delete the sessions, messages and answers"),
                            (
                                "inboxes",
                                "Remove the text from inbox stores, dreams and their sessions",
                            ),
                            ("await_readers", "Wait for work that may have read the text"),
                            ("snapshots", "Delete snapshots and quarantined files"),
                            ("imports", "Delete the scope's import files and bad rows"),
                            ("rows", "Delete revisions, approvals and journal details"),
                            ("sources", "Delete source text that nothing else cites"),
                            ("scope", "Delete what is left of an erased scope"),
                            ("compact", "Rewrite the database file"),
                            ("flush", "Empty the database's log"),
                            ("receipt", "Sign the receipt"),
                        ],
                        default="stop",
                        max_length=20,
                    ),
                ),
                ("cursor", reviewhub.models.fields.IdField(blank=True, max_length=40)),
                ("awaited", models.JSONField(null=True)),
                ("cited", models.JSONField(default=list)),
                ("erased_sources", models.JSONField(default=list)),
                ("shared_sources", models.JSONField(default=list)),
                ("counts", models.JSONField(default=dict)),
                ("finished_at", models.DateTimeField(null=True)),
                ("envelope", models.BinaryField(default=b"")),
            ],
        ),
        migrations.CreateModel(
            name="Store",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("sto"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("provider_id", models.CharField(max_length=200, unique=True)),
                (
                    "purpose",
                    models.CharField(
                        choices=[("reviewed", "Reviewed"), ("inbox", "Inbox")],
                        default="reviewed",
                        max_length=20,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Joint",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("jnt"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("task", models.TextField()),
                ("message", models.BinaryField(default=b"")),
                ("salt", models.BinaryField(default=b"")),
                ("answer", models.TextField(blank=True)),
                ("tool_events", models.JSONField(default=list)),
                ("erased_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="JournalHead",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("origin", models.CharField(max_length=100)),
                ("size", models.BigIntegerField(default=0)),
                ("peaks", models.BinaryField(default=b"")),
            ],
        ),
        migrations.CreateModel(
            name="NoticeCursor",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("entries", models.BigIntegerField()),
                ("read_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Proposal",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("prp"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "record_key",
                    reviewhub.models.fields.IdField(
                        db_index=True,
                        default=reviewhub.models.fields.NewId("rec", ordered=False),
                        max_length=40,
                    ),
                ),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("new", "New"),
                            ("update", "Update"),
                            ("renewal", "Renewal"),
                            ("retirement", "Retirement"),
                        ],
                        default="new",
                        max_length=10,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("changes_requested", "Changes Requested"),
                            ("needs_evidence", "Needs Evidence"),
                            ("approved", "Approved"),
                            ("rejected", "Rejected"),
                            ("closed", "Closed"),
                        ],
                        default="pending",
                        max_length=20,
                    ),
                ),
                ("version", models.PositiveIntegerField(default=1)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("project_rule", "Project rule"),
                            ("fact", "Fact"),
                            ("preference", "Preference"),
                        ],
                        max_length=20,
                    ),
                ),
                ("claim", models.TextField()),
                ("fingerprint", models.CharField(max_length=64)),
                ("stage", reviewhub.models.fields.IdField(blank=True, default="", max_length=40)),
                ("quote", models.TextField()),
                ("quote_start", models.PositiveIntegerField(null=True)),
                ("valid_from", models.DateTimeField()),
                ("proposed_by", reviewhub.models.fields.IdField(max_length=40)),
                ("edited_by", models.JSONField(default=list)),
                ("proposed_at", models.DateTimeField()),
                ("signed_at", models.DateTimeField(null=True)),
                (
                    "acknowledged_by",
                    reviewhub.models.fields.IdField(blank=True, default="", max_length=40),
                ),
                ("decided_at", models.DateTimeField(null=True)),
                ("reason", models.TextField(blank=True)),
                (
                    "assignee",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "decided_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Restore",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("rst"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("backup_at", models.DateTimeField()),
                ("restored_at", models.DateTimeField()),
                ("log_complete", models.BooleanField()),
            ],
        ),
        migrations.CreateModel(
            name="Scope",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("scp", ordered=False),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                ("environment_id", models.CharField(blank=True, max_length=200)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("withdrawn_at", models.DateTimeField(null=True)),
                ("erased_at", models.DateTimeField(null=True)),
                ("frozen_at", models.DateTimeField(null=True)),
                ("awaits_extension", models.BooleanField(default=False)),
                ("owner_appointed_at", models.DateTimeField(null=True)),
                ("policy_version", models.PositiveIntegerField(default=1)),
                ("watched_policy_version", models.PositiveIntegerField(default=1)),
                ("fresh_fact", models.DurationField(default=datetime.timedelta(days=90))),
                ("fresh_preference", models.DurationField(default=datetime.timedelta(days=365))),
                ("fresh_project_rule", models.DurationField(default=datetime.timedelta(days=180))),
                ("allow_self_approval", models.BooleanField(default=True)),
                ("signatures_required", models.PositiveSmallIntegerField(default=1)),
                ("require_passkey", models.BooleanField(default=False)),
                ("retention", models.DurationField(default=datetime.timedelta(days=30))),
                ("personal", models.BooleanField(default=False)),
                ("session_cap_cents", models.PositiveIntegerField(default=50)),
                ("monthly_cap_cents", models.PositiveIntegerField(default=2000)),
            ],
        ),
        migrations.CreateModel(
            name="Workspace",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("wsp"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                ("is_local", models.BooleanField(default=False)),
                ("key_variable", models.CharField(blank=True, max_length=100)),
                ("provider_id", models.CharField(blank=True, max_length=200)),
                ("allowed_models", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="SignedCheckpoint",
            fields=[
                ("size", models.BigIntegerField(primary_key=True, serialize=False)),
                ("note", models.TextField()),
                ("signed_at", models.DateTimeField()),
                ("mailed_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("src"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("title", models.CharField(max_length=200)),
                ("head_number", models.PositiveIntegerField(default=0)),
                ("heartbeat_due_at", models.DateTimeField(null=True)),
                ("heartbeat_every", models.DurationField(null=True)),
                ("withdrawn_at", models.DateTimeField(null=True)),
                ("erased_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="SourceRevision",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("srv"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("number", models.PositiveIntegerField(null=True)),
                ("media_type", models.CharField(default="text/markdown", max_length=100)),
                ("sha256", models.CharField(max_length=64)),
                ("size", models.PositiveIntegerField()),
                ("length", models.PositiveIntegerField()),
                ("effective_at", models.DateTimeField()),
                ("added_by", reviewhub.models.fields.IdField(max_length=40)),
                ("added_at", models.DateTimeField()),
                ("discarded_at", models.DateTimeField(null=True)),
                ("reconciling", models.BooleanField(default=False)),
                ("is_split", models.BooleanField(default=False)),
                ("unfit_rules", models.PositiveIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="WorkerHeartbeat",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("worker", reviewhub.models.fields.IdField(max_length=300)),
                (
                    "queue",
                    models.CharField(
                        choices=[
                            ("withdrawals", "withdrawals"),
                            ("erasures", "erasures"),
                            ("deliveries", "deliveries"),
                            ("writes", "writes"),
                            ("bulk", "bulk"),
                            ("schedule", "schedule"),
                        ],
                        max_length=20,
                    ),
                ),
                ("threads", models.PositiveIntegerField()),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Identity",
            fields=[
                (
                    "person",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("issuer", models.CharField(max_length=500)),
                ("subject", models.CharField(max_length=255)),
            ],
        ),
        migrations.CreateModel(
            name="Mailbox",
            fields=[
                (
                    "person",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="mailbox",
                        serialize=False,
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("wants_stops", models.BooleanField(default=True)),
                ("wants_digest", models.BooleanField(default=True)),
                ("leased_until", models.DateTimeField(default=django.utils.timezone.now)),
                ("stops_due_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("digest_due_at", models.DateTimeField(db_index=True)),
                ("wants_link", models.BooleanField(db_index=True, default=False)),
                ("link_allowed_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("tok"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("secret_hash", models.CharField(max_length=64, unique=True)),
                ("name", models.CharField(max_length=100)),
                ("rights", models.JSONField(default=list)),
                ("made_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField()),
                ("paused_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
                ("last_used_at", models.DateTimeField(null=True)),
                (
                    "made_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("run"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("run", "Run"), ("work", "Work session"), ("pull", "Pull")],
                        default="run",
                        max_length=10,
                    ),
                ),
                (
                    "token_id",
                    reviewhub.models.fields.IdField(blank=True, default="", max_length=40),
                ),
                ("requested_at", models.DateTimeField()),
                ("cancelled_at", models.DateTimeField(null=True)),
                (
                    "requested_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "joint",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="parts",
                        to="reviewhub.joint",
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="deliveries",
                        to="reviewhub.scope",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("index", models.BigIntegerField(primary_key=True, serialize=False)),
                ("header", models.BinaryField()),
                ("nodes", models.BinaryField()),
                ("detail", models.BinaryField(null=True)),
                ("salt", models.BinaryField(null=True)),
                ("time", models.DateTimeField()),
                ("actor_id", reviewhub.models.fields.IdField(max_length=40)),
                ("action", reviewhub.models.fields.IdField(max_length=40)),
                ("outcome", reviewhub.models.fields.IdField(max_length=40)),
                ("scope_id", reviewhub.models.fields.IdField(blank=True, max_length=40)),
                ("record_id", reviewhub.models.fields.IdField(blank=True, max_length=40)),
                ("subject_id", reviewhub.models.fields.IdField(blank=True, max_length=40)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["time", "index"], name="entries_by_time"),
                    models.Index(fields=["actor_id", "index"], name="entries_by_actor_id"),
                    models.Index(fields=["action", "index"], name="entries_by_action"),
                    models.Index(fields=["outcome", "index"], name="entries_by_outcome"),
                    models.Index(fields=["scope_id", "index"], name="entries_by_scope_id"),
                    models.Index(fields=["record_id", "index"], name="entries_by_record_id"),
                    models.Index(fields=["subject_id", "index"], name="entries_by_subject_id"),
                    models.Index(
                        fields=["scope_id", "actor_id", "index"], name="scope_entries_actor_id"
                    ),
                    models.Index(
                        fields=["scope_id", "action", "index"], name="scope_entries_action"
                    ),
                    models.Index(
                        fields=["scope_id", "outcome", "index"], name="scope_entries_outcome"
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="ErasureItem",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("target_id", reviewhub.models.fields.IdField(db_index=True, max_length=40)),
                (
                    "erasure",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="items",
                        to="reviewhub.erasure",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="IdempotencyKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key_mac", models.CharField(max_length=64)),
                ("request_mac", models.CharField(max_length=64)),
                ("begun_at", models.DateTimeField(db_index=True)),
                ("reply", models.JSONField(null=True)),
                (
                    "token",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviewhub.apitoken",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("imp"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("checking", "Checking"),
                            ("previewed", "Not imported yet"),
                            ("running", "Importing"),
                            ("done", "Imported"),
                            ("refused", "Refused"),
                            ("stopped", "Stopped"),
                        ],
                        default="checking",
                        max_length=20,
                    ),
                ),
                ("uploaded_at", models.DateTimeField()),
                ("kept_until", models.DateTimeField(db_index=True, null=True)),
                ("details", models.JSONField(default=dict)),
                ("total", models.PositiveIntegerField(default=0)),
                ("done", models.PositiveIntegerField(default=0)),
                ("counts", models.JSONField(default=dict)),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ImportProblem",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("imb"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("line", models.PositiveIntegerField()),
                ("sentence", models.TextField()),
                ("csv", models.BinaryField(default=b"")),
                (
                    "upload",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="problems",
                        to="reviewhub.import",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Inbox",
            fields=[
                (
                    "store",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="inbox",
                        serialize=False,
                        to="reviewhub.store",
                    ),
                ),
                ("opened_at", models.DateTimeField()),
                ("paused_at", models.DateTimeField(null=True)),
                ("watermark", models.DateTimeField(null=True)),
                ("read_at", models.DateTimeField(null=True)),
                ("idle_reads", models.PositiveIntegerField(default=0)),
                ("next_read_at", models.DateTimeField(db_index=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="StoreState",
            fields=[
                (
                    "store",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="state",
                        serialize=False,
                        to="reviewhub.store",
                    ),
                ),
                ("full_at", models.DateTimeField(null=True)),
                ("closed_at", models.DateTimeField(null=True)),
                ("deleted_at", models.DateTimeField(null=True)),
                ("watermark", models.DateTimeField(null=True)),
                ("checked_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="InboxVersion",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("ibv"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("version_id", models.CharField(max_length=200)),
                ("memory_id", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField()),
                ("author", models.CharField(blank=True, max_length=300)),
                ("skipped", models.BooleanField(default=False)),
                ("finished", models.BooleanField(default=False)),
                ("added", models.PositiveIntegerField(default=0)),
                ("proposed", models.PositiveIntegerField(default=0)),
                ("unusable_lines", models.JSONField(null=True)),
                (
                    "store",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="read_versions",
                        to="reviewhub.store",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Leftover",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("sentence", models.TextField()),
                (
                    "erasure",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="leftovers",
                        to="reviewhub.erasure",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Mention",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.BigIntegerField()),
                ("in_detail", models.BooleanField()),
                (
                    "entry",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        to="reviewhub.entry",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Operation",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("opn"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("provision", "Set up the scope"),
                            ("write", "Store a record"),
                            ("retrieve", "Retrieve records for a run"),
                            ("send", "Send to an agent"),
                            ("discard_session", "Delete an unused session"),
                            ("reconcile", "Compare a source's revisions"),
                            ("check_drift", "Check the stores for outside changes"),
                            ("move", "Move the records to another workspace"),
                            ("withdraw", "Withdraw the records of a source or scope"),
                            ("delete_memory", "Delete a withdrawn record's memory"),
                            ("interrupt", "Interrupt a session"),
                            ("erase", "Erase"),
                            ("import", "Import a file"),
                            ("inbox", "Work on an inbox store"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("held", "Held"),
                            ("confirmed", "Confirmed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="pending",
                        max_length=20,
                    ),
                ),
                ("plan", models.JSONField(default=dict)),
                ("due_at", models.DateTimeField()),
                ("lease", reviewhub.models.fields.IdField(blank=True, max_length=40)),
                ("swept_at", models.DateTimeField(null=True)),
                ("unsure_since", models.DateTimeField(null=True)),
                ("tries", models.PositiveIntegerField(default=0)),
                ("failures", models.PositiveIntegerField(default=0)),
                ("note", models.CharField(blank=True, max_length=300)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "delivery",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="operations",
                        to="reviewhub.delivery",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="import",
            name="operation",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="reviewhub.operation",
            ),
        ),
        migrations.CreateModel(
            name="Origin",
            fields=[
                (
                    "proposal",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="reviewhub.proposal",
                    ),
                ),
                ("fingerprint", models.CharField(db_index=True, max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="FormerWording",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fingerprint", models.CharField(max_length=64)),
                (
                    "proposal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="reviewhub.proposal",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ClaimKey",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("digest", models.BigIntegerField()),
                ("signed", models.BooleanField(default=False)),
                (
                    "proposal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="reviewhub.proposal",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="BothHold",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "other",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="reviewhub.proposal",
                    ),
                ),
                (
                    "proposal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="reviewhub.proposal",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Passkey",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("psk"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("credential_id", models.BinaryField()),
                ("rp_id", models.CharField(max_length=253)),
                ("key", models.TextField()),
                ("envelope", models.BinaryField()),
                ("enrolled_at", models.DateTimeField()),
                ("removed_at", models.DateTimeField(null=True)),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="passkeys",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Permission",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("prm"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("consumers", models.JSONField(default=list)),
                ("envelope", models.BinaryField()),
                ("granted_at", models.DateTimeField()),
                ("revoked_at", models.DateTimeField(null=True)),
                (
                    "granted_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="permissions",
                        to="reviewhub.scope",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Approval",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("apr"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("envelope", models.BinaryField()),
                ("assertion", models.BinaryField(default=b"")),
                ("approved_at", models.DateTimeField()),
                (
                    "approver",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "permission",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviewhub.permission",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ProposalFlag",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.CharField(max_length=20)),
                ("sentence", models.TextField()),
                (
                    "proposal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="flags",
                        to="reviewhub.proposal",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Record",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        max_length=40, primary_key=True, serialize=False
                    ),
                ),
                ("memory_id", models.CharField(blank=True, max_length=200)),
                ("disputed_at", models.DateTimeField(null=True)),
                ("withdrawn_at", models.DateTimeField(null=True)),
                ("erased_at", models.DateTimeField(null=True)),
                (
                    "store",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="records",
                        to="reviewhub.store",
                    ),
                ),
                (
                    "superseded_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviewhub.record",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="proposal",
            name="supersedes",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="reviewhub.record",
            ),
        ),
        migrations.AddField(
            model_name="operation",
            name="record",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="operations",
                to="reviewhub.record",
            ),
        ),
        migrations.CreateModel(
            name="RemovalBatch",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("sha256", models.CharField(max_length=64, unique=True)),
                ("number", models.BigIntegerField(null=True, unique=True)),
                ("unwritten", models.BinaryField(null=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("unwritten__isnull", False)),
                        fields=["id"],
                        name="unwritten_removals",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Replayed",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("rpl"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("scope_id", reviewhub.models.fields.IdField(blank=True, max_length=40)),
                ("action", reviewhub.models.fields.IdField(max_length=40)),
                ("subject_id", reviewhub.models.fields.IdField(max_length=40)),
                ("happened_at", models.DateTimeField()),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("repeated", "Repeated"),
                            ("absent", "Not in the backup"),
                            ("left", "Not repeated: check it"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "restore",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="replayed",
                        to="reviewhub.restore",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("rev"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("content", models.BinaryField()),
                ("sha256", models.CharField(db_index=True, max_length=64)),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("project_rule", "Project rule"),
                            ("fact", "Fact"),
                            ("preference", "Preference"),
                        ],
                        max_length=20,
                    ),
                ),
                ("status", models.CharField(default="active", max_length=20)),
                ("valid_from", models.DateTimeField()),
                ("checked_at", models.DateTimeField()),
                ("expires_at", models.DateTimeField()),
                ("accepted_at", models.DateTimeField(null=True)),
                ("confirmed_at", models.DateTimeField(null=True)),
                ("version_id", models.CharField(blank=True, max_length=200)),
                ("watch_at", models.DateTimeField(null=True)),
                ("watched_expiry", models.DateTimeField(null=True)),
                ("expiry_logged", models.BooleanField(default=False)),
                (
                    "proposal",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revision",
                        to="reviewhub.proposal",
                    ),
                ),
                (
                    "record",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revisions",
                        to="reviewhub.record",
                    ),
                ),
                (
                    "replaces",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="successors",
                        to="reviewhub.revision",
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revisions",
                        to="reviewhub.scope",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="record",
            name="head",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="reviewhub.revision",
            ),
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("rcp"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("memory_id", models.CharField(max_length=200)),
                ("version_id", models.CharField(max_length=200)),
                ("provider_sha256", models.CharField(max_length=64)),
                ("snapshot_sha256", models.CharField(max_length=64)),
                ("retrieved_at", models.DateTimeField()),
                (
                    "approval",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviewhub.approval",
                    ),
                ),
                (
                    "delivery",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="receipts",
                        to="reviewhub.delivery",
                    ),
                ),
                (
                    "store",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviewhub.store",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="receipts",
                        to="reviewhub.revision",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="proposal",
            name="replaces",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="updates",
                to="reviewhub.revision",
            ),
        ),
        migrations.AddField(
            model_name="operation",
            name="revision",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="operations",
                to="reviewhub.revision",
            ),
        ),
        migrations.CreateModel(
            name="KeptVersion",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("kpt"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("version_id", models.CharField(max_length=200)),
                ("memory_id", models.CharField(max_length=200)),
                ("operation", models.CharField(max_length=200)),
                ("created_at", models.DateTimeField()),
                ("created_by", models.TextField(blank=True)),
                ("redacted", models.BooleanField(default=False)),
                ("path", models.TextField(blank=True)),
                ("content", models.BinaryField(null=True)),
                (
                    "store",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="kept",
                        to="reviewhub.store",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="reviewhub.revision",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Dispute",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("dsp"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("reason", models.TextField()),
                ("raised_at", models.DateTimeField()),
                (
                    "raised_by",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="disputes",
                        to="reviewhub.revision",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="DeliveryItem",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("left_out", models.BooleanField(default=False)),
                ("optional", models.BooleanField(default=False)),
                ("routine", models.BooleanField(default=False)),
                (
                    "delivery",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="items",
                        to="reviewhub.delivery",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="delivery_items",
                        to="reviewhub.revision",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="approval",
            name="revision",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="approvals",
                to="reviewhub.revision",
            ),
        ),
        migrations.AddField(
            model_name="store",
            name="scope",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="stores",
                to="reviewhub.scope",
            ),
        ),
        migrations.AddField(
            model_name="record",
            name="scope",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="records",
                to="reviewhub.scope",
            ),
        ),
        migrations.AddField(
            model_name="proposal",
            name="scope",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="proposals",
                to="reviewhub.scope",
            ),
        ),
        migrations.AddField(
            model_name="operation",
            name="scope",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="operations",
                to="reviewhub.scope",
            ),
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("hold", "New holds"),
                            ("source", "Sources that changed"),
                            ("dispute", "Records disputed"),
                            ("heartbeat", "Sources not confirmed in time"),
                            ("expiry", "Records that expired"),
                            (
                                "restore",
                                "Restores from a backup, after which an owner must reopen the scope",
                            ),
                        ],
                        max_length=10,
                    ),
                ),
                ("count", models.PositiveIntegerField()),
                (
                    "scope",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviewhub.scope",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="MovePlan",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("mov"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("model", models.CharField(max_length=200)),
                (
                    "prepared_by",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "scope",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="move_plan",
                        to="reviewhub.scope",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("owner", "Owner"),
                            ("reviewer", "Reviewer"),
                            ("contributor", "Contributor"),
                            ("auditor", "Auditor"),
                        ],
                        max_length=20,
                    ),
                ),
                ("ends_at", models.DateTimeField(null=True)),
                (
                    "person",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="memberships",
                        to="reviewhub.scope",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("lnk"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("token_hash", models.CharField(max_length=64, unique=True)),
                (
                    "purpose",
                    models.CharField(
                        choices=[
                            ("first_account", "First Account"),
                            ("invitation", "Invitation"),
                            ("customer", "Customer"),
                            ("sign_in", "Sign In"),
                            ("key_rotation", "Key Rotation"),
                        ],
                        max_length=20,
                    ),
                ),
                ("email", models.EmailField(blank=True, max_length=254)),
                ("roles", models.JSONField(default=list)),
                ("roles_end_at", models.DateTimeField(null=True)),
                (
                    "inviter_id",
                    reviewhub.models.fields.IdField(blank=True, default="", max_length=40),
                ),
                ("expires_at", models.DateTimeField()),
                ("used_at", models.DateTimeField(null=True)),
                (
                    "scope",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="invitations",
                        to="reviewhub.scope",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LegalHold",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("lgl"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("target_id", reviewhub.models.fields.IdField(max_length=40, unique=True)),
                ("reason", models.TextField()),
                ("placed_at", models.DateTimeField()),
                (
                    "placed_by",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="legal_holds",
                        to="reviewhub.scope",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="InboxSession",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("ibs"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("started_by", reviewhub.models.fields.IdField(max_length=40)),
                ("started_at", models.DateTimeField()),
                ("agent_id", models.CharField(blank=True, max_length=200)),
                ("agent_version", models.PositiveIntegerField(default=1)),
                ("agent_name", models.CharField(max_length=256)),
                ("model", models.CharField(max_length=200)),
                ("has_file_tools", models.BooleanField()),
                ("cap_cents", models.PositiveIntegerField()),
                ("cost_cents", models.PositiveIntegerField(null=True)),
                ("mounts", models.JSONField()),
                ("instructions", models.JSONField(default=dict)),
                ("task", models.TextField(blank=True)),
                ("session_id", models.CharField(blank=True, max_length=200)),
                ("sent_at", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                ("erased_at", models.DateTimeField(null=True)),
                ("problem", models.TextField(blank=True)),
                (
                    "operation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviewhub.operation",
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="inbox_sessions",
                        to="reviewhub.scope",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="import",
            name="scope",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="imports",
                to="reviewhub.scope",
            ),
        ),
        migrations.CreateModel(
            name="Hold",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("hld"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                (
                    "reason",
                    models.CharField(
                        choices=[
                            ("provider_refused", "The provider refused the request"),
                            ("outcome_unknown", "The provider never confirmed the request"),
                            ("store_differs", "The store does not hold the approved bytes"),
                            (
                                "write_conflict",
                                "Someone else changed the memory before this update",
                            ),
                            ("foreign_memory", "The store holds a memory that nobody approved"),
                            ("store_gone", "The provider no longer has the store"),
                            ("snapshot_damaged", "A snapshot is not the approved bytes"),
                            ("gate_refused", "Some records may not be sent"),
                            ("not_isolated", "A session is not isolated"),
                            ("limit_reached", "A limit stops this run"),
                            ("alarm", "A session did something unexpected"),
                            ("worker_failed", "The worker could not finish"),
                        ],
                        max_length=30,
                    ),
                ),
                ("target_id", reviewhub.models.fields.IdField(max_length=40)),
                ("sentence", models.TextField()),
                ("found", models.JSONField(default=dict)),
                ("opened_at", models.DateTimeField()),
                ("cleared_at", models.DateTimeField(null=True)),
                (
                    "operation",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="holds",
                        to="reviewhub.operation",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="holds",
                        to="reviewhub.revision",
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="holds",
                        to="reviewhub.scope",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Grant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_scope", models.BooleanField(default=False)),
                ("is_template", models.BooleanField(default=False)),
                (
                    "consumer",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviewhub.consumer",
                    ),
                ),
                (
                    "token",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="grants",
                        to="reviewhub.apitoken",
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="grants",
                        to="reviewhub.scope",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Extension",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("prm"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("envelope", models.BinaryField()),
                ("replaced_at", models.DateTimeField(null=True)),
                (
                    "scope",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="extensions",
                        to="reviewhub.scope",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="erasure",
            name="scope",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="erasures",
                to="reviewhub.scope",
            ),
        ),
        migrations.CreateModel(
            name="ErasedFingerprint",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fingerprint", models.CharField(max_length=64)),
                (
                    "scope",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviewhub.scope",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Dream",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("dre"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("started_by", reviewhub.models.fields.IdField(max_length=40)),
                ("started_at", models.DateTimeField()),
                ("model", models.CharField(max_length=200)),
                ("session_ids", models.JSONField()),
                ("instructions", models.TextField(blank=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("starting", "Starting"),
                            ("unknown", "Unknown"),
                            ("abandoned", "Abandoned"),
                            ("pending", "Pending"),
                            ("running", "Running"),
                            ("completed", "Completed"),
                            ("failed", "Failed"),
                            ("canceled", "Cancelled"),
                        ],
                        default="starting",
                        max_length=20,
                    ),
                ),
                ("provider_id", models.CharField(blank=True, max_length=200)),
                ("session_id", models.CharField(blank=True, max_length=200)),
                ("usage", models.JSONField(default=dict)),
                ("problem", models.TextField(blank=True)),
                ("cancel_asked_at", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "input",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="dreams",
                        to="reviewhub.store",
                    ),
                ),
                (
                    "output",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="dreamt_by",
                        to="reviewhub.store",
                    ),
                ),
                (
                    "operation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviewhub.operation",
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="dreams",
                        to="reviewhub.scope",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="consumer",
            name="scope",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="consumers",
                to="reviewhub.scope",
            ),
        ),
        migrations.CreateModel(
            name="Comment",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("cmt"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("text", models.TextField()),
                ("written_at", models.DateTimeField()),
                (
                    "author",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "proposal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="comments",
                        to="reviewhub.proposal",
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviewhub.scope",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Attestation",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("att"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                ("summary", models.TextField()),
                ("attested_at", models.DateTimeField()),
                (
                    "attested_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="attestations",
                        to="reviewhub.scope",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SearchEntry",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("scope_id", reviewhub.models.fields.IdField(max_length=40)),
                ("start", models.PositiveIntegerField(null=True)),
                ("end", models.PositiveIntegerField(null=True)),
                ("terms", models.TextField()),
                (
                    "proposal",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="reviewhub.proposal",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Send",
            fields=[
                (
                    "id",
                    reviewhub.models.fields.IdField(
                        default=reviewhub.models.fields.NewId("snd"),
                        max_length=40,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("prompt", models.TextField()),
                ("cap_cents", models.PositiveIntegerField()),
                ("created_at", models.DateTimeField()),
                ("session_id", models.CharField(blank=True, db_index=True, max_length=200)),
                ("isolation", models.JSONField(default=dict)),
                ("message", models.BinaryField(default=b"")),
                ("message_sha256", models.CharField(blank=True, db_index=True, max_length=64)),
                ("marked_at", models.DateTimeField(null=True)),
                ("event_id", models.CharField(blank=True, max_length=200)),
                ("sent_at", models.DateTimeField(null=True)),
                ("answer", models.TextField(blank=True)),
                ("stop_reason", models.CharField(blank=True, max_length=100)),
                ("problem", models.TextField(blank=True)),
                ("tool_events", models.JSONField(default=list)),
                ("usage", models.JSONField(default=dict)),
                ("cost_cents", models.PositiveIntegerField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                ("abandoned_at", models.DateTimeField(null=True)),
                ("erased_at", models.DateTimeField(null=True)),
                (
                    "consumer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="sends",
                        to="reviewhub.consumer",
                    ),
                ),
                (
                    "delivery",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="sends",
                        to="reviewhub.delivery",
                    ),
                ),
                (
                    "scope",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="sends",
                        to="reviewhub.scope",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="operation",
            name="send",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="operations",
                to="reviewhub.send",
            ),
        ),
        migrations.CreateModel(
            name="FoundRecord",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("record_id", reviewhub.models.fields.IdField(db_index=True, max_length=40)),
                (
                    "send",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="found_records",
                        to="reviewhub.send",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="AnswerCheck",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("supported", models.BooleanField()),
                ("checked_at", models.DateTimeField()),
                (
                    "checked_by",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="answer_checks",
                        to="reviewhub.revision",
                    ),
                ),
                (
                    "send",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="checks",
                        to="reviewhub.send",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SessionSearch",
            fields=[
                (
                    "workspace",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="reviewhub.workspace",
                    ),
                ),
                ("since", models.DateTimeField()),
            ],
        ),
        migrations.AddConstraint(
            model_name="workspace",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_local", True)),
                fields=("is_local",),
                name="one_local_workspace",
            ),
        ),
        migrations.AddField(
            model_name="store",
            name="workspace",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="stores",
                to="reviewhub.workspace",
            ),
        ),
        migrations.AddField(
            model_name="scope",
            name="workspace",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="scopes",
                to="reviewhub.workspace",
            ),
        ),
        migrations.AddField(
            model_name="moveplan",
            name="workspace",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="reviewhub.workspace",
            ),
        ),
        migrations.AddField(
            model_name="inboxsession",
            name="workspace",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="reviewhub.workspace",
            ),
        ),
        migrations.AddField(
            model_name="consumer",
            name="workspace",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="reviewhub.workspace",
            ),
        ),
        migrations.AddField(
            model_name="source",
            name="scope",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="sources",
                to="reviewhub.scope",
            ),
        ),
        migrations.AddField(
            model_name="permission",
            name="source",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="permissions",
                to="reviewhub.source",
            ),
        ),
        migrations.AddField(
            model_name="sourcerevision",
            name="source",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="revisions",
                to="reviewhub.source",
            ),
        ),
        migrations.AddField(
            model_name="searchentry",
            name="source_revision",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="reviewhub.sourcerevision",
            ),
        ),
        migrations.AddField(
            model_name="revision",
            name="source_revision",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="revisions",
                to="reviewhub.sourcerevision",
            ),
        ),
        migrations.AddField(
            model_name="proposal",
            name="source_revision",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="proposals",
                to="reviewhub.sourcerevision",
            ),
        ),
        migrations.AddField(
            model_name="chunk",
            name="revision",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="chunks",
                to="reviewhub.sourcerevision",
            ),
        ),
        migrations.AddConstraint(
            model_name="workerheartbeat",
            constraint=models.UniqueConstraint(fields=("worker", "queue"), name="one_heartbeat"),
        ),
        migrations.AddConstraint(
            model_name="identity",
            constraint=models.UniqueConstraint(
                fields=("issuer", "subject"), name="one_account_per_identity"
            ),
        ),
        migrations.AddField(
            model_name="notice",
            name="mailbox",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="notices",
                to="reviewhub.mailbox",
            ),
        ),
        migrations.AddConstraint(
            model_name="erasureitem",
            constraint=models.UniqueConstraint(
                fields=("erasure", "target_id"), name="one_item_per_target"
            ),
        ),
        migrations.AddConstraint(
            model_name="idempotencykey",
            constraint=models.UniqueConstraint(
                fields=("token", "key_mac"), name="one_request_per_key"
            ),
        ),
        migrations.AddIndex(
            model_name="importproblem",
            index=models.Index(fields=["upload", "id"], name="problems_of_import"),
        ),
        migrations.AddField(
            model_name="inbox",
            name="operation",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="reviewhub.operation",
            ),
        ),
        migrations.AddIndex(
            model_name="inboxversion",
            index=models.Index(fields=["store", "id"], name="read_of_store"),
        ),
        migrations.AddIndex(
            model_name="inboxversion",
            index=models.Index(fields=["store", "memory_id", "created_at"], name="read_of_memory"),
        ),
        migrations.AddConstraint(
            model_name="inboxversion",
            constraint=models.UniqueConstraint(fields=("store", "version_id"), name="read_once"),
        ),
        migrations.AddIndex(
            model_name="mention",
            index=models.Index(fields=["key", "entry"], name="mentions_by_key"),
        ),
        migrations.AddIndex(
            model_name="mention",
            index=models.Index(fields=["entry"], name="mentions_of_entry"),
        ),
        migrations.AddField(
            model_name="origin",
            name="version",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="origins",
                to="reviewhub.inboxversion",
            ),
        ),
        migrations.AddIndex(
            model_name="formerwording",
            index=models.Index(fields=["fingerprint"], name="former_wordings"),
        ),
        migrations.AddIndex(
            model_name="claimkey",
            index=models.Index(fields=["digest", "signed", "id"], name="claims_by_key"),
        ),
        migrations.AddConstraint(
            model_name="replayed",
            constraint=models.UniqueConstraint(
                fields=("scope_id", "restore", "action", "subject_id"), name="replayed_once"
            ),
        ),
        migrations.AddIndex(
            model_name="keptversion",
            index=models.Index(fields=["store", "memory_id"], name="kept_of_memory"),
        ),
        migrations.AddConstraint(
            model_name="keptversion",
            constraint=models.UniqueConstraint(fields=("store", "version_id"), name="kept_once"),
        ),
        migrations.AddIndex(
            model_name="deliveryitem",
            index=models.Index(fields=["revision", "routine", "id"], name="items_of_revision"),
        ),
        migrations.AddConstraint(
            model_name="deliveryitem",
            constraint=models.UniqueConstraint(
                fields=("delivery", "revision"), name="one_item_per_revision"
            ),
        ),
        migrations.AddConstraint(
            model_name="approval",
            constraint=models.UniqueConstraint(
                fields=("revision", "approver"), name="one_approval_each"
            ),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                condition=models.Q(("erased_at", None), ("withdrawn_at__isnull", False)),
                fields=["withdrawn_at"],
                name="records_awaiting_erasure",
            ),
        ),
        migrations.AddIndex(
            model_name="record",
            index=models.Index(
                condition=models.Q(
                    ("withdrawn_at__isnull", False),
                    ("erased_at__isnull", False),
                    ("disputed_at__isnull", False),
                    ("superseded_by__isnull", False),
                    _connector="OR",
                ),
                fields=["scope", "head"],
                name="stopped_records",
            ),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(
                fields=("person", "scope", "role"), name="one_row_per_role"
            ),
        ),
        migrations.AddIndex(
            model_name="hold",
            index=models.Index(fields=["cleared_at", "scope"], name="open_holds"),
        ),
        migrations.AddConstraint(
            model_name="hold",
            constraint=models.UniqueConstraint(
                condition=models.Q(("cleared_at", None)),
                fields=("target_id", "reason"),
                name="one_open_hold_per_target_and_reason",
            ),
        ),
        migrations.AddConstraint(
            model_name="grant",
            constraint=models.UniqueConstraint(
                fields=("token", "scope"), name="one_grant_per_scope"
            ),
        ),
        migrations.AddConstraint(
            model_name="erasedfingerprint",
            constraint=models.UniqueConstraint(
                fields=("fingerprint", "scope"), name="one_erased_fingerprint"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["scope", "id"], name="deliveries_of_scope"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["scope", "kind", "id"], name="deliveries_by_kind"),
        ),
        migrations.AddConstraint(
            model_name="attestation",
            constraint=models.UniqueConstraint(
                fields=("scope", "digest"), name="one_attestation_per_item"
            ),
        ),
        migrations.AddIndex(
            model_name="send",
            index=models.Index(fields=["scope", "marked_at"], name="sends_by_month"),
        ),
        migrations.AddIndex(
            model_name="send",
            index=models.Index(
                condition=models.Q(
                    ("cap_cents__gt", 0),
                    models.Q(("cost_cents", None), ("cost_cents__gt", 0), _connector="OR"),
                ),
                fields=["scope", "marked_at"],
                name="paid_sends",
            ),
        ),
        migrations.AddIndex(
            model_name="send",
            index=models.Index(
                condition=models.Q(("cap_cents__gt", 0)),
                fields=["marked_at"],
                name="all_paid_sends",
            ),
        ),
        migrations.AddConstraint(
            model_name="send",
            constraint=models.UniqueConstraint(
                condition=models.Q(("abandoned_at", None)),
                fields=("delivery", "consumer"),
                name="one_live_send_per_consumer",
            ),
        ),
        migrations.AddIndex(
            model_name="operation",
            index=models.Index(fields=["state", "kind", "due_at"], name="operations_due"),
        ),
        migrations.AddIndex(
            model_name="operation",
            index=models.Index(fields=["scope", "state", "kind", "id"], name="operations_of_scope"),
        ),
        migrations.AddConstraint(
            model_name="answercheck",
            constraint=models.UniqueConstraint(
                fields=("send", "revision"), name="one_verdict_per_answer"
            ),
        ),
        migrations.AddIndex(
            model_name="inboxsession",
            index=models.Index(fields=["scope", "started_at"], name="inbox_sessions_by_month"),
        ),
        migrations.AddIndex(
            model_name="inboxsession",
            index=models.Index(fields=["started_at"], name="all_inbox_sessions_by_month"),
        ),
        migrations.AddConstraint(
            model_name="consumer",
            constraint=models.UniqueConstraint(
                condition=models.Q(("removed_at", None), ("slot__in", ["a", "b"])),
                fields=("scope", "slot"),
                name="one_agent_per_slot",
            ),
        ),
        migrations.AddConstraint(
            model_name="consumer",
            constraint=models.UniqueConstraint(
                condition=models.Q(("removed_at", None), models.Q(("agent_id", ""), _negated=True)),
                fields=("scope", "agent_id"),
                name="agents_differ",
            ),
        ),
        migrations.AddIndex(
            model_name="source",
            index=models.Index(fields=["scope", "id"], name="sources_of_scope"),
        ),
        migrations.AddIndex(
            model_name="source",
            index=models.Index(
                condition=models.Q(("heartbeat_due_at__isnull", False)),
                fields=["heartbeat_due_at"],
                name="heartbeats_due",
            ),
        ),
        migrations.AddConstraint(
            model_name="source",
            constraint=models.UniqueConstraint(
                fields=("scope", "title"), name="one_source_per_title"
            ),
        ),
        migrations.AddIndex(
            model_name="permission",
            index=models.Index(fields=["scope", "source"], name="permissions_of_source"),
        ),
        migrations.AddConstraint(
            model_name="sourcerevision",
            constraint=models.UniqueConstraint(
                fields=("source", "number"), name="one_revision_per_number"
            ),
        ),
        migrations.AddIndex(
            model_name="searchentry",
            index=models.Index(fields=["scope_id", "id"], name="search_entries_of_scope"),
        ),
        migrations.AddIndex(
            model_name="revision",
            index=models.Index(fields=["scope", "id"], name="revisions_of_scope"),
        ),
        migrations.AddIndex(
            model_name="revision",
            index=models.Index(
                condition=models.Q(
                    ("confirmed_at", None),
                    models.Q(("status", "active"), _negated=True),
                    ("valid_from__gt", models.F("checked_at")),
                    _connector="OR",
                ),
                fields=["scope", "id"],
                name="unusual_revisions",
            ),
        ),
        migrations.AddIndex(
            model_name="revision",
            index=models.Index(fields=["watch_at", "expires_at"], name="revisions_to_watch"),
        ),
        migrations.AddIndex(
            model_name="revision",
            index=models.Index(
                models.F("scope"),
                django.db.models.functions.comparison.Coalesce("watched_expiry", "expires_at"),
                name="revisions_by_expiry",
            ),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(
                condition=models.Q(("accepted_at__isnull", False)),
                fields=("replaces",),
                name="one_accepted_successor",
            ),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["scope", "state", "id"], name="queue_of_scope"),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["source_revision", "state", "id"], name="queue_of_source"),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["scope", "kind", "state", "id"], name="queue_of_kind"),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["scope", "purpose", "state", "id"], name="queue_of_purpose"),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(
                fields=["scope", "proposed_by", "state", "id"], name="queue_of_proposer"
            ),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(
                condition=models.Q(("assignee__isnull", False)),
                fields=["assignee", "state", "id"],
                name="queue_of_assignee",
            ),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["fingerprint"], name="proposals_by_fingerprint"),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(
                condition=models.Q(("decided_at", None), ("signed_at__isnull", False)),
                fields=["scope", "id"],
                name="signed_and_waiting",
            ),
        ),
        migrations.AddConstraint(
            model_name="proposal",
            constraint=models.UniqueConstraint(
                condition=models.Q(("decided_at", None)),
                fields=("scope", "fingerprint", "stage"),
                name="one_open_proposal_per_fingerprint",
            ),
        ),
        migrations.AddConstraint(
            model_name="chunk",
            constraint=models.UniqueConstraint(
                fields=("revision", "position"), name="one_chunk_per_position"
            ),
        ),
    ]
    operations = [AllAtOnce(state_operations=steps)]
