-- Builds, indexes, joins and rewrites tables in memory. The numbers come from a formula, so the output repeats.
CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT, city TEXT);
CREATE TABLE purchase(id INTEGER PRIMARY KEY, customer INTEGER, item TEXT, details TEXT);

WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
INSERT INTO customer SELECT i, printf('customer %x', i * 2654435761 % 4294967296), 'city ' || (i * 31 % 97) FROM n;

WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n WHERE i < 80000)
INSERT INTO purchase
SELECT i, 1 + i * 7919 % 10000, 'item ' || (i * 104729 % 5003),
       json_object('cents', i * 37 % 9973, 'note', printf('%.*c', 10 + i * 13 % 300, 'x'))
FROM n;

CREATE INDEX purchase_by_customer ON purchase(customer);
CREATE INDEX purchase_by_item ON purchase(item);

SELECT city, count(DISTINCT item), sum(json_extract(details, '$.cents'))
FROM customer JOIN purchase ON purchase.customer = customer.id GROUP BY city ORDER BY city;

UPDATE purchase SET details = json_set(details, '$.note', upper(replace(item, ' ', '-'))) WHERE id % 3 = 0;
DELETE FROM purchase WHERE id % 7 = 0;

SELECT item, length(group_concat(details)) AS bytes FROM purchase GROUP BY item ORDER BY bytes DESC, item LIMIT 20;
