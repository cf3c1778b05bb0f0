import { connect } from "../../db/client";
import { migrate } from "../../db/migrate";
import { startCluster } from "./cluster";

/** One cluster for the whole run, with a migrated database that each test clones. */
export default async function setup(project) {
  const cluster = await startCluster();
  const url = cluster.urlOf("migrated");
  try {
    cluster.run("psql", [cluster.urlOf("postgres"), "--command=create database migrated"]);
    const db = connect(url, { connections: 1, timeoutSeconds: 60 });
    await migrate(db, "db");
    await db.$client.end();
  } catch (error) {
    await cluster.remove();
    throw error;
  }
  project.provide("clusterUrl", cluster.urlOf(""));
  return cluster.remove;
}
