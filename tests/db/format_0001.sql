PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE ngramstore_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT ngramstore_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO ngramstore_version VALUES('0001');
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
INSERT INTO ngramstore_models VALUES(1,'default',3,'words',0,0,2,3305639438890584460,2,5);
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
INSERT INTO ngramstore_totals VALUES(1,1,8,9,7,9,7,1,0,0);
INSERT INTO ngramstore_totals VALUES(1,2,9,9,5,9,9,0,0,0);
INSERT INTO ngramstore_totals VALUES(1,3,7,7,3,7,7,0,0,0);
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
INSERT INTO ngramstore_ngrams VALUES(1,1,'','.',1,1);
INSERT INTO ngramstore_ngrams VALUES(1,1,'','</s>',2,2);
INSERT INTO ngramstore_ngrams VALUES(1,1,'','A',1,1);
INSERT INTO ngramstore_ngrams VALUES(1,1,'','\<s>',1,1);
INSERT INTO ngramstore_ngrams VALUES(1,1,'','barking',1,1);
INSERT INTO ngramstore_ngrams VALUES(1,1,'','dog',1,1);
INSERT INTO ngramstore_ngrams VALUES(1,1,'','is',1,1);
INSERT INTO ngramstore_ngrams VALUES(1,1,'','猫',1,1);
INSERT INTO ngramstore_ngrams VALUES(1,2,'.','</s>',1,1);
INSERT INTO ngramstore_ngrams VALUES(1,2,'<s>','A',1,0);
INSERT INTO ngramstore_ngrams VALUES(1,2,'<s>','猫',1,0);
INSERT INTO ngramstore_ngrams VALUES(1,2,'A','dog',1,1);
INSERT INTO ngramstore_ngrams VALUES(1,2,'\<s>','</s>',1,1);
INSERT INTO ngramstore_ngrams VALUES(1,2,'barking','.',1,1);
INSERT INTO ngramstore_ngrams VALUES(1,2,'dog','is',1,1);
INSERT INTO ngramstore_ngrams VALUES(1,2,'is','barking',1,1);
INSERT INTO ngramstore_ngrams VALUES(1,2,'猫','\<s>',1,1);
INSERT INTO ngramstore_ngrams VALUES(1,3,'<s> A','dog',1,0);
INSERT INTO ngramstore_ngrams VALUES(1,3,'<s> 猫','\<s>',1,0);
INSERT INTO ngramstore_ngrams VALUES(1,3,'A dog','is',1,0);
INSERT INTO ngramstore_ngrams VALUES(1,3,'barking .','</s>',1,0);
INSERT INTO ngramstore_ngrams VALUES(1,3,'dog is','barking',1,0);
INSERT INTO ngramstore_ngrams VALUES(1,3,'is barking','.',1,0);
INSERT INTO ngramstore_ngrams VALUES(1,3,'猫 \<s>','</s>',1,0);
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
INSERT INTO ngramstore_sources VALUES(1,'first','text','21e26a95ce45504f47335b3deb401d67',NULL,NULL,'2027-01-01T00:00:00.000000Z',1,1,5);
INSERT INTO ngramstore_sources VALUES(1,'second','text','c2000fd3b09a160e05692b58299b84e1',NULL,NULL,'2027-01-01T00:00:00.000000Z',3,1,2);
CREATE TABLE ngramstore_tags (
	model_id INTEGER NOT NULL, 
	source TEXT NOT NULL, 
	tag TEXT NOT NULL, 
	PRIMARY KEY (model_id, source, tag)
)
 WITHOUT ROWID

;
INSERT INTO ngramstore_tags VALUES(1,'first','user:alice');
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
INSERT INTO ngramstore_chunks VALUES(1,2,1,4635328206107949410,1,5,X'28b52ffd20139900004120646f67206973206261726b696e67202e0a');
INSERT INTO ngramstore_chunks VALUES(1,4,3,2108949516069281792,1,2,X'28b52ffd2009490000e78cab205c3c733e0a');
CREATE TABLE ngramstore_receipts (
	lock_id BIGINT NOT NULL, 
	second BIGINT NOT NULL, 
	id BIGINT NOT NULL, 
	PRIMARY KEY (lock_id, second, id)
)
 WITHOUT ROWID

;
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
