import org.apache.hadoop.hive.ql.exec.UDF;

/** A function that sleeps for some seconds. Given a constant, Hive calls it while compiling. */
public class SlowCompile extends UDF {
  public int evaluate(int seconds) throws InterruptedException {
    Thread.sleep(seconds * 1000L);
    return 1;
  }
}
