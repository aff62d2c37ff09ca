// PostGraphile, which reads the catalog and compiles GraphQL to deeply nested SQL.
import assert from "node:assert/strict";
import { graphql } from "graphql";
import pg from "pg";
import { createPostGraphileSchema, withPostGraphileContext } from "postgraphile";
import { databaseUrl, hostileText } from "./common.js";

const pgPool = new pg.Pool({ connectionString: databaseUrl });
await pgPool.query('DROP TABLE "Odd ""Name""; --"'); // GraphQL has no such names
const schema = await createPostGraphileSchema(pgPool, "public", { ignoreRBAC: false, dynamicJson: true });

const operations = [
  "{ customerById(id: 1) { nodeId name profile address { city } customerByReferrerId { name } } }",
  '{ productBySku(sku: "SKU-2") { price tags attributes categoryByCategoryId { title categoryByParentId { title } } } }',
  "{ allProducts(first: 5, offset: 5, orderBy: [PRICE_DESC, NAME_ASC]) { totalCount nodes { name } pageInfo { hasNextPage hasPreviousPage } } }",
  "{ allOrders(last: 3, condition: {status: PAID, note: null}) { edges { cursor node { total customerByCustomerId { email } } } } }",
  `{ allOrders(first: 2, after: "${Buffer.from('["primary_key_asc",[10]]').toString("base64")}") { nodes { id } pageInfo { hasNextPage hasPreviousPage endCursor } } }`,
  `{ allCustomers(first: 2) { nodes { ordersByCustomerId(first: 2, orderBy: PLACED_AT_DESC) {
       totalCount nodes { orderItemsByOrderId { nodes { quantity productByProductId { name } } } } } } } }`,
  '{ searchProducts(words: "spade", first: 3) { totalCount nodes { sku } } lifetimeValue(customer: 2) }',
  "{ allOpenOrders(first: 3) { nodes { name } } allMonthlySales { nodes { month revenue } } }",
  "mutation ($text: String!) { createReview(input: {review: {productId: 1, stars: 5, body: $text}}) { review { id productByProductId { sku } } } }",
  "mutation ($text: String!) { updateOrderById(input: {id: \"1\", orderPatch: {status: SHIPPED, note: $text}}) { order { note } orderEdge { cursor } } }",
  "mutation { deleteReviewById(input: {id: 2}) { deletedReviewId } }",
];
for (const source of operations) {
  const { errors } = await withPostGraphileContext({ pgPool, pgSettings: { "shop.customer": "1" } }, (contextValue) =>
    graphql({ schema, source, contextValue, variableValues: { text: hostileText } }),
  );
  assert.equal(errors, undefined);
}
await pgPool.end();
