-- An invented shop, for the demo.
CREATE TABLE customers (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    city TEXT NOT NULL,
    country TEXT NOT NULL,
    email TEXT,
    joined DATE NOT NULL
);
CREATE TABLE products (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    category TEXT NOT NULL,
    price DECIMAL(8, 2) NOT NULL CHECK (price > 0),
    stock INTEGER NOT NULL
);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL REFERENCES customers (id),
    placed DATE NOT NULL,
    status TEXT NOT NULL,
    coupon TEXT
);
CREATE TABLE order_items (
    order_id INTEGER NOT NULL REFERENCES orders (id),
    product_id INTEGER NOT NULL REFERENCES products (id),
    quantity INTEGER NOT NULL CHECK (quantity > 0),
    PRIMARY KEY (order_id, product_id)
);
CREATE TABLE reviews (
    id INTEGER PRIMARY KEY,
    product_id INTEGER NOT NULL REFERENCES products (id),
    customer_id INTEGER NOT NULL REFERENCES customers (id),
    stars INTEGER NOT NULL CHECK (stars BETWEEN 1 AND 5),
    comment TEXT
);

INSERT INTO customers VALUES
    (1, 'Alder Cafe', 'Lisbon', 'Portugal', 'alder@example.com', '2023-01-14'),
    (2, 'Birch Bakery', 'Porto', 'Portugal', NULL, '2023-03-02'),
    (3, 'Cedar Hotel', 'Madrid', 'Spain', 'cedar@example.com', '2023-06-21'),
    (4, 'Damson Deli', 'Lyon', 'France', 'damson@example.org', '2023-09-09'),
    (5, 'Elm Bistro', 'Lisbon', 'Portugal', 'elm@example.com', '2023-11-30'),
    (6, 'Fir Hostel', 'Łódź', 'Poland', NULL, '2024-01-18'),
    (7, 'Gorse Cafe', 'Madrid', 'Spain', 'gorse@example.org', '2024-02-27'),
    (8, 'Hazel Tearoom', 'Paris', 'France', 'hazel@example.com', '2024-04-11'),
    (9, 'Ivy Canteen', 'Seville', 'Spain', 'ivy@example.com', '2024-07-05'),
    (10, 'Juniper Cafe', 'Lyon', 'France', NULL, '2024-10-23');

INSERT INTO products VALUES
    (1, 'House blend', 'coffee', 12.50, 140),
    (2, 'Dark roast', 'coffee', 14.00, 85),
    (3, 'Decaf', 'coffee', 13.25, 0),
    (4, 'Green tea', 'tea', 8.00, 60),
    (5, 'Breakfast tea', 'tea', 7.50, 120),
    (6, 'Mint tea', 'tea', 6.75, 8),
    (7, 'Hand grinder', 'equipment', 89.00, 12),
    (8, 'Kettle', 'equipment', 89.00, 5),
    (9, 'Filter papers', 'equipment', 4.20, 300),
    (10, 'Stoneware mug', 'tableware', 11.00, 44),
    (11, 'Teapot', 'tableware', 32.00, 0),
    (12, 'Milk jug', 'tableware', 18.50, 19);

INSERT INTO orders VALUES
    (1, 1, '2024-01-08', 'delivered', NULL), (2, 2, '2024-01-22', 'delivered', 'WELCOME'),
    (3, 3, '2024-02-05', 'delivered', NULL), (4, 1, '2024-02-19', 'returned', NULL),
    (5, 4, '2024-03-03', 'delivered', 'SPRING'), (6, 5, '2024-03-17', 'delivered', 'SPRING'),
    (7, 3, '2024-04-09', 'cancelled', NULL), (8, 6, '2024-05-14', 'delivered', 'WELCOME'),
    (9, 1, '2024-06-02', 'delivered', NULL), (10, 7, '2024-06-25', 'delivered', NULL),
    (11, 8, '2024-08-12', 'returned', NULL), (12, 3, '2024-09-20', 'delivered', NULL),
    (13, 4, '2024-11-06', 'shipped', NULL), (14, 1, '2024-12-15', 'shipped', 'WINTER'),
    (15, 5, '2025-01-10', 'pending', NULL), (16, 7, '2025-01-28', 'pending', 'WINTER');

INSERT INTO order_items VALUES
    (1, 1, 4), (1, 9, 2), (2, 5, 3), (2, 10, 6), (3, 1, 10), (3, 2, 5), (3, 7, 1), (4, 8, 1),
    (5, 2, 2), (5, 4, 2), (6, 1, 3), (6, 12, 2), (7, 11, 4), (8, 5, 8), (8, 10, 12), (9, 1, 6),
    (9, 2, 2), (10, 3, 2), (10, 9, 5), (11, 4, 4), (11, 11, 2), (12, 1, 12), (13, 2, 3),
    (13, 7, 1), (14, 1, 5), (14, 10, 4), (15, 4, 1), (16, 2, 4), (16, 9, 3);

INSERT INTO reviews VALUES
    (1, 1, 1, 5, 'Our regulars love it.'), (2, 1, 3, 4, NULL), (3, 2, 4, 5, 'Rich and smooth.'),
    (4, 8, 1, 1, 'The lid leaked.'), (5, 5, 2, 4, NULL), (6, 10, 6, 3, 'Two arrived chipped.'),
    (7, 7, 3, 5, 'Very even grind.'), (8, 4, 8, 2, 'Too bitter for us.'), (9, 1, 5, 5, NULL),
    (10, 2, 3, 3, 'A little smoky.'), (11, 10, 2, 4, 'Good weight.');
