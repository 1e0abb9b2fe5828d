-- One purchase. A larger :range makes it heavier, and fewer :products make its rows hotter.
\set customer random(1, 20000)
\set product random(1, :products)
\set code random(1, 2000)
\set last :customer + :range
BEGIN;
SELECT name, balance FROM customers WHERE id = :customer;
SELECT id, note FROM orders WHERE customer_id = :customer;
SELECT p.price FROM orders o JOIN products p ON p.id = o.product_id WHERE o.id = :customer;
SELECT sum(price) FROM prices WHERE id BETWEEN :customer AND :last;
SELECT discount FROM coupons WHERE code = :code;
UPDATE customers SET balance = balance + 1 WHERE id = :customer;
UPDATE products SET stock = stock - 1 WHERE id = :product;
INSERT INTO events (customer_id, product_id, note) VALUES (:customer, :product, md5(random()::text));
COMMIT;
