// Sequelize, which writes the values of its SELECTs into their text.
import assert from "node:assert/strict";
import { DataTypes, Op, Sequelize, col, fn, where } from "sequelize";
import { databaseUrl, hostileText } from "./common.js";

const db = new Sequelize(databaseUrl, { logging: false });
const Cook = db.define("Cook", { name: { type: DataTypes.STRING, unique: true } }, { paranoid: true });
const Ingredient = db.define("Ingredient", { name: DataTypes.TEXT }, { timestamps: false });
const Recipe = db.define(
  "Recipe",
  {
    title: { type: DataTypes.STRING, allowNull: false },
    course: DataTypes.ENUM("starter", "main", "chef's choice"),
    minutes: { type: DataTypes.INTEGER, defaultValue: 0 },
    labels: DataTypes.ARRAY(DataTypes.TEXT),
    nutrition: DataTypes.JSONB,
    serves: DataTypes.RANGE(DataTypes.INTEGER),
    photo: DataTypes.BLOB,
  },
  { version: true, indexes: [{ fields: ["nutrition"], using: "gin" }] },
);
Cook.hasMany(Recipe);
Recipe.belongsTo(Cook);
Recipe.belongsToMany(Ingredient, { through: "Uses" });
await db.authenticate();
await db.sync({ force: true });
await db.sync({ alter: true });

const [cook] = await Cook.findOrCreate({ where: { name: hostileText } });
await Cook.upsert({ name: "Darina" });
const base = { CookId: cook.get("id"), labels: ["quick"], nutrition: { kcal: 300, vegan: true }, serves: [2, 5], photo: Buffer.from("'\\") };
await Recipe.create({ ...base, title: "Shepherd's pie", course: "main", minutes: 90, Ingredients: [{ name: "lamb" }] }, { include: Ingredient });
await Recipe.bulkCreate([10, 20].map((minutes) => ({ ...base, title: `Soup; ${minutes} min`, minutes })), { updateOnDuplicate: ["title"] });

/** @type {[import("sequelize").WhereOptions, number][]} */
const filters = [
  [{ title: "Shepherd's pie" }, 1],
  [{ title: { [Op.iLike]: "%soup;%" }, minutes: { [Op.notBetween]: [-1, 15] } }, 1],
  [{ [Op.or]: [{ course: null }, { course: ["main", "chef's choice"] }] }, 3],
  [{ [Op.or]: [] }, 0],
  [{ id: [] }, 0],
  [{ id: { [Op.notIn]: [] } }, 3],
  [{ [Op.not]: { title: { [Op.regexp]: "^S.*\\d" } } }, 1],
  [{ labels: { [Op.contains]: ["quick"] }, serves: { [Op.contains]: 3 } }, 3],
  [{ "nutrition.kcal": { [Op.lt]: 500 }, nutrition: { vegan: true } }, 3],
  [{ createdAt: { [Op.gte]: new Date(0) }, minutes: { [Op.gt]: col("Recipe.id") } }, 3],
  [where(fn("lower", col("title")), hostileText), 0],
];
for (const [filter, count] of filters) {
  const page = await Recipe.findAndCountAll({ where: filter, include: [Cook, Ingredient], distinct: true, order: [["minutes", "DESC"]], limit: 5 });
  assert.deepEqual([page.count, page.rows.length], [count, count]);
  await Recipe.findOne({ where: filter, attributes: ["id", "title"] });
}
assert.equal((await Cook.findAll({ include: { model: Recipe, where: { minutes: 90 } }, limit: 1 })).length, 1);
await Cook.findAll({ include: { model: Recipe, separate: true, limit: 2 } });
await Recipe.findAll({ attributes: ["course", [fn("AVG", col("minutes")), "mean"]], group: "course", order: db.random() });
assert.equal(await Recipe.max("minutes"), 90);

await db.transaction(async (transaction) => {
  const recipe = await Recipe.findByPk(1, { transaction, lock: true, rejectOnEmpty: true });
  await recipe.update({ title: hostileText }, { transaction });
  await db.transaction({ transaction }, (inner) => Recipe.increment("minutes", { by: 5, where: { course: null }, transaction: inner }));
  await cook.destroy({ transaction });
  await Cook.restore({ where: {}, transaction });
});
await db.query("SELECT id FROM \"Recipes\" WHERE title = :title OR id IN (:ids)", { replacements: { title: hostileText, ids: [1, 2] } });

const schema = db.getQueryInterface();
await schema.addColumn("Cooks", "level", { type: DataTypes.ENUM("home", "pro"), defaultValue: "home" });
await schema.renameColumn("Ingredients", "name", "label");
await schema.dropAllTables();
await db.close();
