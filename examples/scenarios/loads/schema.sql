CREATE TABLE customers AS SELECT id, md5(id::text) AS name, 0 AS balance FROM generate_series(1, 20000) id;
CREATE TABLE products AS SELECT id, id % 97 AS price, 1000000 AS stock FROM generate_series(1, 5000) id;
CREATE TABLE prices AS SELECT id, id % 89 AS price FROM generate_series(1, 40000) id;
CREATE TABLE orders AS
  SELECT id, id % 20000 + 1 AS customer_id, id % 5000 + 1 AS product_id, md5(id::text) AS note
  FROM generate_series(1, 40000) id;
CREATE TABLE coupons AS SELECT id, id AS code, id % 30 AS discount FROM generate_series(1, 2000) id;
CREATE TABLE events (id bigserial PRIMARY KEY, customer_id int, product_id int, note text);
ALTER TABLE customers ADD PRIMARY KEY (id);
ALTER TABLE products ADD PRIMARY KEY (id);
ALTER TABLE prices ADD PRIMARY KEY (id);
ALTER TABLE orders ADD PRIMARY KEY (id);
ALTER TABLE coupons ADD PRIMARY KEY (id);
CREATE INDEX orders_by_customer ON orders (customer_id);
CREATE INDEX coupons_by_code ON coupons (code);
VACUUM (FREEZE, ANALYZE);
