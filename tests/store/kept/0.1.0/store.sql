BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE api_tokens (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	user_id INTEGER NOT NULL, 
	name VARCHAR(100) NOT NULL, 
	digest VARCHAR(64) NOT NULL, 
	last_characters VARCHAR(4) NOT NULL, 
	created_at DATETIME NOT NULL, 
	last_used_at DATETIME, 
	CONSTRAINT fk_api_tokens_user_id FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE, 
	CONSTRAINT uq_api_tokens_digest UNIQUE (digest)
);
INSERT INTO "api_tokens" VALUES(1,2,'laptop','c1a00c0ab5379886772a8e5da144b864df46e874c8b862eea4ef1faaa7f479b6','jHlc','2026-12-25 19:27:57.013745',NULL);
CREATE TABLE approvals (
	id VARCHAR(26) NOT NULL, 
	conversation_id VARCHAR(26) NOT NULL, 
	sealed_run TEXT NOT NULL, 
	expires_at DATETIME NOT NULL, 
	CONSTRAINT pk_approvals PRIMARY KEY (id), 
	CONSTRAINT fk_approvals_conversation_id FOREIGN KEY(conversation_id) REFERENCES conversations (id) ON DELETE CASCADE
);
INSERT INTO "approvals" VALUES('01MAQAS6N5H6Q68Y878V19ZKHK','01JQ0000000000000000000001','gAAAAABrLsO9kBCsZiLPbPXnL-P983I-Mrw6mQjRO7SylZa1NnnmusRmLQN85SGBFAHO_CkzDHeFfwbPMW3IoxLw7Exb58QOX7u0AbRKODIKSfYm2Gylkko=','2026-12-25 20:27:57.092994');
CREATE TABLE audit_log (
	id INTEGER NOT NULL, 
	at DATETIME NOT NULL, 
	owner VARCHAR(60) NOT NULL, 
	owner_name VARCHAR(100) NOT NULL, 
	door VARCHAR(20) NOT NULL, 
	site VARCHAR(60) NOT NULL, 
	tool VARCHAR(100) NOT NULL, 
	arguments VARCHAR(2000), 
	status VARCHAR(40) NOT NULL, 
	duration_ms INTEGER NOT NULL, 
	conversation_id VARCHAR(26), 
	CONSTRAINT pk_audit_log PRIMARY KEY (id)
);
INSERT INTO "audit_log" VALUES(1,'2026-12-25 19:27:57.096120','user:2','zoë','web','shop','wc_report','{"period": "today"}','ok',12,'01JQ0000000000000000000001');
CREATE TABLE conversation_sites (
	conversation_id VARCHAR(26) NOT NULL, 
	site VARCHAR(60) NOT NULL, 
	CONSTRAINT pk_conversation_sites PRIMARY KEY (conversation_id, site), 
	CONSTRAINT fk_conversation_sites_conversation_id FOREIGN KEY(conversation_id) REFERENCES conversations (id) ON DELETE CASCADE
);
INSERT INTO "conversation_sites" VALUES('01JQ0000000000000000000002','shop');
CREATE TABLE conversations (
	id VARCHAR(26) NOT NULL, 
	owner VARCHAR(60) NOT NULL, 
	owner_name VARCHAR(100) NOT NULL, 
	site VARCHAR(60) NOT NULL, 
	title VARCHAR(255) NOT NULL, 
	created_at DATETIME NOT NULL, 
	updated_at DATETIME NOT NULL, 
	summary TEXT, 
	summary_through BIGINT NOT NULL, 
	running_turn VARCHAR(26), 
	lease_until DOUBLE NOT NULL, 
	stop_requested BOOLEAN NOT NULL, 
	partial_text TEXT NOT NULL, 
	CONSTRAINT pk_conversations PRIMARY KEY (id)
);
INSERT INTO "conversations" VALUES('01JQ0000000000000000000001','user:2','user:2','shop','Ventes à l''École','2026-03-04 05:06:07.890123','2026-03-04 05:06:07.890123',NULL,0,NULL,0.0,0,'');
INSERT INTO "conversations" VALUES('01JQ0000000000000000000002','console','console','*','Chat 2','2026-03-04 05:06:07.890123','2026-03-04 05:06:07.890123',NULL,0,NULL,0.0,0,'');
CREATE TABLE imported_items (
	site_id INTEGER NOT NULL, 
	digest VARCHAR(32) NOT NULL, 
	conversation_id VARCHAR(26), 
	seen TEXT NOT NULL, 
	CONSTRAINT pk_imported_items PRIMARY KEY (site_id, digest), 
	CONSTRAINT fk_imported_items_site_id FOREIGN KEY(site_id) REFERENCES sites (id) ON DELETE CASCADE
);
INSERT INTO "imported_items" VALUES(1,'d','01JQ0000000000000000000001','["a"]');
CREATE TABLE memory (
	namespace VARCHAR(200) NOT NULL, 
	name VARCHAR(255) NOT NULL, 
	value TEXT NOT NULL, 
	expires_at DOUBLE, 
	CONSTRAINT pk_memory PRIMARY KEY (namespace, name)
);
INSERT INTO "memory" VALUES('77daac341be754b4a1f195f66a67e3f2:default','courier','{"name":"Pigeon Post"}',NULL);
CREATE TABLE messages (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	conversation_id VARCHAR(26) NOT NULL, 
	role VARCHAR(10) NOT NULL, 
	content TEXT NOT NULL, 
	tool_name VARCHAR(255), 
	tool_input TEXT, 
	details TEXT NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT fk_messages_conversation_id FOREIGN KEY(conversation_id) REFERENCES conversations (id) ON DELETE CASCADE
);
INSERT INTO "messages" VALUES(1,'01JQ0000000000000000000001','user','Combien à l''École? 🎥
''"\',NULL,NULL,'{}','2026-12-25 19:27:57.088953');
INSERT INTO "messages" VALUES(2,'01JQ0000000000000000000001','tool','{"success":true,"data":{"total":12.5},"meta":{},"warnings":[]}','wc_report','{"period":"today"}','{}','2026-12-25 19:27:57.088971');
INSERT INTO "messages" VALUES(3,'01JQ0000000000000000000001','assistant','12.50 in all.',NULL,NULL,'{}','2026-12-25 19:27:57.088975');
INSERT INTO "messages" VALUES(4,'01JQ0000000000000000000002','user','Combien à l''École? 🎥
''"\',NULL,NULL,'{}','2026-12-25 19:27:57.091691');
INSERT INTO "messages" VALUES(5,'01JQ0000000000000000000002','tool','{"success":true,"data":{"total":12.5},"meta":{},"warnings":[]}','wc_report','{"period":"today"}','{}','2026-12-25 19:27:57.091702');
INSERT INTO "messages" VALUES(6,'01JQ0000000000000000000002','assistant','12.50 in all.',NULL,NULL,'{}','2026-12-25 19:27:57.091706');
CREATE TABLE model_prices (
	model VARCHAR(160) NOT NULL, 
	input VARCHAR(20) NOT NULL, 
	output VARCHAR(20) NOT NULL, 
	cached_input VARCHAR(20), 
	CONSTRAINT pk_model_prices PRIMARY KEY (model)
);
INSERT INTO "model_prices" VALUES('llama','0.05','0.08',NULL);
CREATE TABLE roles (
	id INTEGER NOT NULL, 
	name VARCHAR(40) NOT NULL, 
	capabilities TEXT NOT NULL, 
	tool_groups TEXT NOT NULL, 
	CONSTRAINT pk_roles PRIMARY KEY (id), 
	CONSTRAINT uq_roles_name UNIQUE (name)
);
INSERT INTO "roles" VALUES(1,'administrator','["phpclaw_approve_changes", "phpclaw_manage_all_conversations", "phpclaw_read_personal_data", "phpclaw_read_unpublished", "phpclaw_use_admin_chat", "phpclaw_use_chat"]','["*"]');
INSERT INTO "roles" VALUES(2,'manager','["phpclaw_read_personal_data", "phpclaw_read_unpublished", "phpclaw_use_chat"]','["content", "nav", "shop"]');
INSERT INTO "roles" VALUES(3,'editor','["phpclaw_read_unpublished", "phpclaw_use_chat"]','["content", "nav"]');
INSERT INTO "roles" VALUES(4,'contributor','["phpclaw_use_chat"]','["content", "nav"]');
INSERT INTO "roles" VALUES(5,'subscriber','[]','[]');
INSERT INTO "roles" VALUES(6,'auditor','["phpclaw_use_chat"]','["shop"]');
CREATE TABLE settings (
	site VARCHAR(60) NOT NULL, 
	name VARCHAR(60) NOT NULL, 
	value TEXT NOT NULL, 
	CONSTRAINT pk_settings PRIMARY KEY (site, name)
);
INSERT INTO "settings" VALUES('','provider','"groq"');
INSERT INTO "settings" VALUES('','api_key','"gAAAAABrLsO9ty3cpWmHBeLoCCdxNN4Z1q-eUTlnk9N-AExyHjgi3XyJ0GNwZDBlS10AyiqnASdfzPgulqKiHOTB33UnZilTRQ4k--2uXh186LT8HcKu0oKWtXam4TwIHQrOGBPws0abhfZm3Xzv5GLgTQIZdLNRQQ=="');
INSERT INTO "settings" VALUES('','max_iterations','7');
INSERT INTO "settings" VALUES('shop','cloud_key','"gAAAAABrLsO92cThKZ4ePX6irW7nvk6RJ_pdezbzCIclLekeIRnsVGYtvqnuyRoi_O7n_rBpp6aAN-8qxi7iL2ZBQG-o1DoMjlqA0HEc_vOgcn_dFWhzU2SCV6ymsFSHJECNavCTCaXK"');
INSERT INTO "settings" VALUES('shop','tool_deny','["db_query"]');
CREATE TABLE shared_values (
	digest VARCHAR(64) NOT NULL, 
	value TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	CONSTRAINT pk_shared_values PRIMARY KEY (digest)
);
CREATE TABLE sites (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name VARCHAR(40) NOT NULL, 
	kind VARCHAR(20) NOT NULL, 
	title VARCHAR(255) NOT NULL, 
	sealed_spec TEXT NOT NULL, 
	is_default BOOLEAN NOT NULL, 
	created_at DATETIME NOT NULL, 
	CONSTRAINT uq_sites_name UNIQUE (name)
);
INSERT INTO "sites" VALUES(1,'shop','wordpress','Shop','gAAAAABrLsO8VcfhRh7ZI-om57P_X0b4TfCOVvxRcOkWVwcIawM_HMrS0a07R3CBw6e_aoNuqdABunXkfOtuk06ETIGF-RO5rK2M1WhU7P6WKetfYPo-UL7i9SzQ99uPwfoS8xZUOZ3W6RVb-sW3kDaNFLXEAz35g1BO71JRs56YXEWOmErnSbD3Fzz68Cd56QbEyMC0Xc8NGiICZXktLTx9toIshuS-Bk1WHLO-xXTDz0cPdrkmUKSwCI-9d8vX4DH4pc9fbgXV22qUlpHd_U0yFIU9afoQUh2XocdCntO6BDo2i_AzLfRInbtaGVTUipIiMRQc62n9wzVFSrgNfznnHWNqKF_nCWrNF0Tt_lu18QneK8hMnELyRm35ibyo8fTnFxvOsQwAUpl5KiyYLIksOH09kH4xigfbLjqbi4GjH4ZOMV_PYoILJsA1twuJWXgZ8fbTEgGJpvdGjgBBdBzZTb1cALsqSFTYAtmv6IvIPyGnEIeMvNYKvQfXQTib7eFq4v77zD0lURZP3W5zrpvyrJTY3CXFqgo9mPv7tkmjIC6KbAqC53MRvnNBJKx0rWqWy6Hd10Zl',1,'2026-12-25 19:27:56.979503');
CREATE TABLE title_words (
	word VARCHAR(20) NOT NULL, 
	conversation_id VARCHAR(26) NOT NULL, 
	CONSTRAINT pk_title_words PRIMARY KEY (word, conversation_id), 
	CONSTRAINT fk_title_words_conversation_id FOREIGN KEY(conversation_id) REFERENCES conversations (id) ON DELETE CASCADE
);
INSERT INTO "title_words" VALUES('ventes','01JQ0000000000000000000001');
INSERT INTO "title_words" VALUES('à','01JQ0000000000000000000001');
INSERT INTO "title_words" VALUES('l','01JQ0000000000000000000001');
INSERT INTO "title_words" VALUES('école','01JQ0000000000000000000001');
INSERT INTO "title_words" VALUES('chat','01JQ0000000000000000000002');
INSERT INTO "title_words" VALUES('2','01JQ0000000000000000000002');
CREATE TABLE tool_days (
	day DATE NOT NULL, 
	owner VARCHAR(60) NOT NULL, 
	site VARCHAR(60) NOT NULL, 
	tool VARCHAR(100) NOT NULL, 
	owner_name VARCHAR(100) NOT NULL, 
	calls BIGINT NOT NULL, 
	errors BIGINT NOT NULL, 
	duration_ms BIGINT NOT NULL, 
	CONSTRAINT pk_tool_days PRIMARY KEY (day, owner, site, tool)
);
INSERT INTO "tool_days" VALUES('2026-12-25','','','wc_report','',1,0,12);
INSERT INTO "tool_days" VALUES('2026-12-25','','shop','wc_report','',1,0,12);
INSERT INTO "tool_days" VALUES('2026-12-25','user:2','','wc_report','zoë',1,0,12);
INSERT INTO "tool_days" VALUES('2026-12-25','user:2','shop','wc_report','zoë',1,0,12);
CREATE TABLE usage_days (
	day DATE NOT NULL, 
	owner VARCHAR(60) NOT NULL, 
	site VARCHAR(60) NOT NULL, 
	provider VARCHAR(60) NOT NULL, 
	model VARCHAR(160) NOT NULL, 
	owner_name VARCHAR(100) NOT NULL, 
	conversations BIGINT NOT NULL, 
	messages BIGINT NOT NULL, 
	turns BIGINT NOT NULL, 
	input_tokens BIGINT NOT NULL, 
	output_tokens BIGINT NOT NULL, 
	cache_read_tokens BIGINT NOT NULL, 
	cache_hits BIGINT NOT NULL, 
	errors BIGINT NOT NULL, 
	duration_ms BIGINT NOT NULL, 
	CONSTRAINT pk_usage_days PRIMARY KEY (day, owner, site, provider, model)
);
INSERT INTO "usage_days" VALUES('2026-03-04','','','groq','llama','',0,0,1,5000000000,0,0,0,0,0);
INSERT INTO "usage_days" VALUES('2026-03-04','','shop','groq','llama','',0,0,1,5000000000,0,0,0,0,0);
INSERT INTO "usage_days" VALUES('2026-03-04','user:2','','groq','llama','zoë',0,0,1,5000000000,0,0,0,0,0);
INSERT INTO "usage_days" VALUES('2026-03-04','user:2','shop','groq','llama','zoë',0,0,1,5000000000,0,0,0,0,0);
CREATE TABLE user_sites (
	user_id INTEGER NOT NULL, 
	site_id INTEGER NOT NULL, 
	CONSTRAINT pk_user_sites PRIMARY KEY (user_id, site_id), 
	CONSTRAINT fk_user_sites_user_id FOREIGN KEY(user_id) REFERENCES users (id) ON DELETE CASCADE, 
	CONSTRAINT fk_user_sites_site_id FOREIGN KEY(site_id) REFERENCES sites (id) ON DELETE CASCADE
);
INSERT INTO "user_sites" VALUES(2,1);
CREATE TABLE users (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	username VARCHAR(100) NOT NULL, 
	password_hash VARCHAR(255) NOT NULL, 
	session_stamp VARCHAR(32) NOT NULL, 
	role_id INTEGER NOT NULL, 
	all_sites BOOLEAN NOT NULL, 
	disabled BOOLEAN NOT NULL, 
	dismissed_onboarding BOOLEAN NOT NULL, 
	created_at DATETIME NOT NULL, 
	last_login_at DATETIME, 
	CONSTRAINT uq_users_username UNIQUE (username), 
	CONSTRAINT fk_users_role_id FOREIGN KEY(role_id) REFERENCES roles (id)
);
INSERT INTO "users" VALUES(1,'ada','pbkdf2:sha256:1$cWzZFTtp6GqcT84C$5206d7a469d68fe1890c8250fa8d253bb6f75c41d3ad2fb98f0d39fa069f2470','1a28ba164eeebf3c454d31902d95d091',1,1,0,0,'2026-12-25 19:27:57.001942',NULL);
INSERT INTO "users" VALUES(2,'zoë','pbkdf2:sha256:1$Tzr7LzaGmI7ne3jK$ab40c878adb0f701e8dc6cceb4be1a22187f0941de32fba5307a94d909261fee','9df90f629eabf96f695ba71c6b7bb255',6,0,0,0,'2026-12-25 19:27:57.006517',NULL);
CREATE INDEX ix_api_tokens_user_id ON api_tokens (user_id);
CREATE INDEX ix_conversations_owner_updated_at ON conversations (owner, updated_at);
CREATE INDEX ix_conversations_site_updated_at ON conversations (site, updated_at);
CREATE INDEX ix_conversations_updated_at ON conversations (updated_at);
CREATE INDEX ix_conversations_running_turn ON conversations (running_turn);
CREATE INDEX ix_title_words_conversation_id ON title_words (conversation_id);
CREATE INDEX ix_messages_conversation_id_id ON messages (conversation_id, id);
CREATE INDEX ix_approvals_conversation_id ON approvals (conversation_id);
CREATE INDEX ix_usage_days_owner_day ON usage_days (owner, day);
CREATE INDEX ix_usage_days_site_day ON usage_days (site, day);
CREATE INDEX ix_usage_days_owner_site_day ON usage_days (owner, site, day);
CREATE INDEX ix_tool_days_owner_day ON tool_days (owner, day);
CREATE INDEX ix_tool_days_site_day ON tool_days (site, day);
CREATE INDEX ix_tool_days_owner_site_day ON tool_days (owner, site, day);
CREATE INDEX ix_audit_log_at ON audit_log (at);
CREATE INDEX ix_audit_log_owner_id ON audit_log (owner, id);
CREATE INDEX ix_audit_log_site_id ON audit_log (site, id);
CREATE INDEX ix_audit_log_tool_id ON audit_log (tool, id);
CREATE INDEX ix_audit_log_door_id ON audit_log (door, id);
CREATE INDEX ix_audit_log_status_id ON audit_log (status, id);
CREATE INDEX ix_shared_values_expires_at ON shared_values (expires_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('sites',2);
INSERT INTO "sqlite_sequence" VALUES('users',3);
INSERT INTO "sqlite_sequence" VALUES('api_tokens',1);
INSERT INTO "sqlite_sequence" VALUES('messages',6);
COMMIT;
