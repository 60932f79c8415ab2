BEGIN TRANSACTION;
CREATE TABLE ngramstore_chunks (
	model_id INTEGER NOT NULL, 
	id BIGINT NOT NULL, 
	text_id BIGINT NOT NULL, 
	digest BIGINT NOT NULL, 
	sentences BIGINT NOT NULL, 
	tokens BIGINT NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (model_id, id)
);
INSERT INTO "ngramstore_chunks" VALUES(1,2,1,3641559671111512132,1,4,X'28B52FFD20108100007468652074696465206973206F75740A');
INSERT INTO "ngramstore_chunks" VALUES(1,4,3,2755947297931734122,1,4,X'28B52FFD2012910000746865206665727279206973206C6174650A');
INSERT INTO "ngramstore_chunks" VALUES(1,6,5,4843041387253750090,1,2,X'28B52FFD200A51000067756C6C73206372790A');
INSERT INTO "ngramstore_chunks" VALUES(1,8,7,2240639705239841389,1,3,X'28B52FFD20108100007468652067756C6C7320736C6565700A');
INSERT INTO "ngramstore_chunks" VALUES(1,10,9,4635328206107949410,1,5,X'28B52FFD20139900004120646F67206973206261726B696E67202E0A');
INSERT INTO "ngramstore_chunks" VALUES(1,12,11,2108949516069281792,1,2,X'28B52FFD2009490000E78CAB205C3C733E0A');
CREATE TABLE ngramstore_models (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	max_n SMALLINT NOT NULL, 
	tokenizer TEXT NOT NULL, 
	lowercase BOOLEAN NOT NULL, 
	counts_only BOOLEAN NOT NULL, 
	revision BIGINT NOT NULL, 
	stamp BIGINT NOT NULL, 
	sources BIGINT NOT NULL, 
	next_id BIGINT NOT NULL, 
	PRIMARY KEY (id), 
	UNIQUE (name)
);
INSERT INTO "ngramstore_models" VALUES(1,'default',3,'words',0,0,4,3976673915278418354,7,13);
INSERT INTO "ngramstore_models" VALUES(2,'handout',3,'words',0,1,4,469959534787528093,0,1);
CREATE TABLE ngramstore_ngrams (
	model_id INTEGER NOT NULL, 
	n SMALLINT NOT NULL, 
	prefix TEXT NOT NULL, 
	word TEXT NOT NULL, 
	count BIGINT NOT NULL, 
	continuation BIGINT NOT NULL, 
	PRIMARY KEY (model_id, n, prefix, word)
)
 WITHOUT ROWID

;
INSERT INTO "ngramstore_ngrams" VALUES(1,1,'','.',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,1,'','</s>',6,6);
INSERT INTO "ngramstore_ngrams" VALUES(1,1,'','A',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,1,'','\<s>',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,1,'','barking',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,1,'','cry',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,1,'','dog',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,1,'','ferry',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,1,'','gulls',2,2);
INSERT INTO "ngramstore_ngrams" VALUES(1,1,'','is',3,3);
INSERT INTO "ngramstore_ngrams" VALUES(1,1,'','late',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,1,'','out',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,1,'','sleep',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,1,'','the',3,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,1,'','tide',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,1,'','猫',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'.','</s>',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'<s>','A',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'<s>','gulls',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'<s>','the',3,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'<s>','猫',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'A','dog',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'\<s>','</s>',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'barking','.',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'cry','</s>',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'dog','is',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'ferry','is',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'gulls','cry',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'gulls','sleep',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'is','barking',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'is','late',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'is','out',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'late','</s>',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'out','</s>',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'sleep','</s>',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'the','ferry',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'the','gulls',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'the','tide',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'tide','is',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,2,'猫','\<s>',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'<s> A','dog',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'<s> gulls','cry',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'<s> the','ferry',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'<s> the','gulls',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'<s> the','tide',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'<s> 猫','\<s>',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'A dog','is',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'barking .','</s>',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'dog is','barking',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'ferry is','late',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'gulls cry','</s>',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'gulls sleep','</s>',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'is barking','.',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'is late','</s>',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'is out','</s>',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'the ferry','is',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'the gulls','sleep',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'the tide','is',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'tide is','out',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(1,3,'猫 \<s>','</s>',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,1,'','.',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,1,'','</s>',6,6);
INSERT INTO "ngramstore_ngrams" VALUES(2,1,'','A',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,1,'','\<s>',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,1,'','barking',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,1,'','cry',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,1,'','dog',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,1,'','ferry',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,1,'','gulls',2,2);
INSERT INTO "ngramstore_ngrams" VALUES(2,1,'','is',3,3);
INSERT INTO "ngramstore_ngrams" VALUES(2,1,'','late',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,1,'','out',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,1,'','sleep',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,1,'','the',3,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,1,'','tide',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,1,'','猫',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'.','</s>',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'<s>','A',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'<s>','gulls',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'<s>','the',3,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'<s>','猫',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'A','dog',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'\<s>','</s>',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'barking','.',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'cry','</s>',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'dog','is',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'ferry','is',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'gulls','cry',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'gulls','sleep',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'is','barking',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'is','late',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'is','out',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'late','</s>',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'out','</s>',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'sleep','</s>',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'the','ferry',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'the','gulls',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'the','tide',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'tide','is',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,2,'猫','\<s>',1,1);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'<s> A','dog',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'<s> gulls','cry',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'<s> the','ferry',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'<s> the','gulls',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'<s> the','tide',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'<s> 猫','\<s>',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'A dog','is',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'barking .','</s>',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'dog is','barking',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'ferry is','late',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'gulls cry','</s>',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'gulls sleep','</s>',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'is barking','.',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'is late','</s>',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'is out','</s>',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'the ferry','is',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'the gulls','sleep',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'the tide','is',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'tide is','out',1,0);
INSERT INTO "ngramstore_ngrams" VALUES(2,3,'猫 \<s>','</s>',1,0);
CREATE TABLE ngramstore_receipts (
	lock_id BIGINT NOT NULL, 
	second BIGINT NOT NULL, 
	id BIGINT NOT NULL, 
	PRIMARY KEY (lock_id, second, id)
)
 WITHOUT ROWID

;
CREATE TABLE ngramstore_sources (
	model_id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	file TEXT, 
	host TEXT, 
	time TEXT NOT NULL, 
	text_id BIGINT NOT NULL, 
	sentences BIGINT NOT NULL, 
	tokens BIGINT NOT NULL, 
	PRIMARY KEY (model_id, name)
)
 WITHOUT ROWID

;
INSERT INTO "ngramstore_sources" VALUES(1,'/tmp/corpus/chat.csv#1','record','f85e0566da4cf3fd8871b5e5a1009262','/tmp/corpus/chat.csv','laptop','2026-01-31T00:00:00.000000Z',5,1,2);
INSERT INTO "ngramstore_sources" VALUES(1,'/tmp/corpus/chat.csv#2','record','f3552aa9ef1e37a53cb593ce0b508d9d','/tmp/corpus/chat.csv','laptop','2026-01-31T00:00:00.000000Z',7,1,3);
INSERT INTO "ngramstore_sources" VALUES(1,'/tmp/corpus/ferry.txt','file','bf9e930dafed5cf9df97ad287a43675c',NULL,'laptop','2026-01-31T00:00:00.000000Z',3,1,4);
INSERT INTO "ngramstore_sources" VALUES(1,'/tmp/corpus/tide.txt','file','9703c368c29dbc2a93d4d14c8b12234c',NULL,'laptop','2026-01-31T00:00:00.000000Z',1,1,4);
INSERT INTO "ngramstore_sources" VALUES(1,'/tmp/corpus/twin.txt','file','9703c368c29dbc2a93d4d14c8b12234c',NULL,'laptop','2026-01-31T00:00:00.000000Z',1,1,4);
INSERT INTO "ngramstore_sources" VALUES(1,'first','text','21e26a95ce45504f47335b3deb401d67',NULL,NULL,'2026-01-31T00:00:00.000000Z',9,1,5);
INSERT INTO "ngramstore_sources" VALUES(1,'text-48bde18cb6be85fb5dca','text','c2000fd3b09a160e05692b58299b84e1',NULL,NULL,'2026-01-31T00:00:00.000000Z',11,1,2);
CREATE TABLE ngramstore_tags (
	model_id INTEGER NOT NULL, 
	source TEXT NOT NULL, 
	tag TEXT NOT NULL, 
	PRIMARY KEY (model_id, source, tag)
)
 WITHOUT ROWID

;
INSERT INTO "ngramstore_tags" VALUES(1,'/tmp/corpus/ferry.txt','harbour');
INSERT INTO "ngramstore_tags" VALUES(1,'/tmp/corpus/tide.txt','harbour');
INSERT INTO "ngramstore_tags" VALUES(1,'/tmp/corpus/twin.txt','harbour');
INSERT INTO "ngramstore_tags" VALUES(1,'/tmp/corpus/chat.csv#1','user:al');
INSERT INTO "ngramstore_tags" VALUES(1,'first','user:alice');
INSERT INTO "ngramstore_tags" VALUES(1,'/tmp/corpus/chat.csv#2','user:bo');
CREATE TABLE ngramstore_totals (
	model_id INTEGER NOT NULL, 
	n SMALLINT NOT NULL, 
	ngrams BIGINT NOT NULL, 
	total BIGINT NOT NULL, 
	unmarked BIGINT NOT NULL, 
	adjusted BIGINT NOT NULL, 
	t1 BIGINT NOT NULL, 
	t2 BIGINT NOT NULL, 
	t3 BIGINT NOT NULL, 
	t4 BIGINT NOT NULL, 
	PRIMARY KEY (model_id, n)
)
 WITHOUT ROWID

;
INSERT INTO "ngramstore_totals" VALUES(1,1,16,26,20,24,13,1,1,0);
INSERT INTO "ngramstore_totals" VALUES(1,2,24,26,14,26,23,0,1,0);
INSERT INTO "ngramstore_totals" VALUES(1,3,20,20,8,20,20,0,0,0);
INSERT INTO "ngramstore_totals" VALUES(2,1,16,26,20,24,13,1,1,0);
INSERT INTO "ngramstore_totals" VALUES(2,2,24,26,14,26,23,0,1,0);
INSERT INTO "ngramstore_totals" VALUES(2,3,20,20,8,20,20,0,0,0);
CREATE TABLE ngramstore_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT ngramstore_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "ngramstore_version" VALUES('0001');
CREATE INDEX ngramstore_sources_by_digest ON ngramstore_sources (model_id, digest) WHERE kind = 'file';
CREATE INDEX ngramstore_sources_by_file ON ngramstore_sources (model_id, file) WHERE file IS NOT NULL;
CREATE INDEX ngramstore_tags_by_tag ON ngramstore_tags (model_id, tag, source);
CREATE INDEX ngramstore_chunks_by_text ON ngramstore_chunks (model_id, text_id);
CREATE VIEW ngram_counts AS 
    SELECT m.name AS model, g.n, g.prefix, g.word, g.count,
           (g.word = '</s>' OR g.prefix = '<s>' OR substr(g.prefix, 1, 4) = '<s> ') AS has_marker 
    FROM ngramstore_models AS m CROSS JOIN ngramstore_ngrams AS g
    WHERE g.model_id = m.id AND g.n IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
CREATE VIEW ngram_probabilities AS 
    SELECT m.name AS model, g.n, g.prefix, g.word, g.count,
           (g.word = '</s>' OR g.prefix = '<s>' OR substr(g.prefix, 1, 4) = '<s> ') AS has_marker ,
           CAST(g.count AS DOUBLE PRECISION) / sum(g.count) OVER (PARTITION BY m.name, g.n, g.prefix) AS probability

    FROM ngramstore_models AS m CROSS JOIN ngramstore_ngrams AS g
    WHERE g.model_id = m.id AND g.n IN (1, 2, 3, 4, 5, 6, 7, 8, 9, 10);
CREATE VIEW ngram_models AS 
        SELECT m.name AS model, m.max_n AS "order", m.tokenizer, m.lowercase, m.counts_only, m.revision,
               m.sources, t.total - t.unmarked AS sentences, t.unmarked AS tokens,
               CASE WHEN t.ngrams > 0 THEN t.ngrams - 1 ELSE 0 END AS vocabulary
        FROM ngramstore_models AS m JOIN ngramstore_totals AS t ON t.model_id = m.id AND t.n = 1;
CREATE VIEW ngram_sources AS 
        SELECT m.name AS model, s.name, s.sentences, s.tokens, s.time
        FROM ngramstore_models AS m JOIN ngramstore_sources AS s ON s.model_id = m.id;
CREATE VIEW ngram_source_tags AS 
        SELECT m.name AS model, t.source AS name, t.tag
        FROM ngramstore_models AS m JOIN ngramstore_tags AS t ON t.model_id = m.id;
COMMIT;
