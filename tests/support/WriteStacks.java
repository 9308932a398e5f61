// Writes stacks with ImageJ, and beside each a PNG of its third page as ImageJ shows the saved file.

import ij.IJ;
import ij.ImagePlus;
import ij.io.FileSaver;
import ij.process.ImageProcessor;
import java.awt.image.BufferedImage;
import java.awt.image.IndexColorModel;
import java.io.File;
import javax.imageio.ImageIO;

public class WriteStacks {
    public static void main(String[] arguments) throws Exception {
        byte[][] colours = new byte[3][256];
        for (int i = 0; i < 256; i++) {
            colours[0][i] = (byte) Math.min(255, 2 * i);
            colours[1][i] = (byte) i;
            colours[2][i] = (byte) (i / 3);
        }
        for (int[] kind : new int[][] {{8, 0, 1}, {16, 32768, 1}, {32, -500, 16}}) {
            int bits = kind[0], offset = kind[1], gain = kind[2];
            for (String look : new String[] {"plain", "table", "inverted", "range"}) {
                ImagePlus stack = IJ.createImage(look, 64, 48, 6, bits);
                for (int page = 1; page <= 6; page++) {
                    ImageProcessor pixels = stack.getStack().getProcessor(page);
                    for (int i = 0; i < 64 * 48; i++) {
                        pixels.setf(i, offset + gain * (i % 64 * 3 + i / 64 + 2 * page));
                    }
                }
                stack.resetDisplayRange();
                stack.getCalibration().frameInterval = 0.01;
                ImageProcessor first = stack.getProcessor();
                if (look.equals("table")) {
                    first.setColorModel(new IndexColorModel(8, 256, colours[0], colours[1], colours[2]));
                } else if (look.equals("inverted")) {
                    first.invertLut();
                } else if (look.equals("range")) {
                    stack.setDisplayRange(offset + 50 * gain, offset + 150 * gain);
                }
                save(stack, look + bits);
            }
        }
    }

    static void save(ImagePlus stack, String name) throws Exception {
        new FileSaver(stack).saveAsTiffStack(name + ".tif");
        ImagePlus saved = IJ.openImage(name + ".tif");
        saved.setSlice(3);
        BufferedImage shown = new BufferedImage(64, 48, BufferedImage.TYPE_INT_RGB);
        shown.getGraphics().drawImage(saved.getProcessor().createImage(), 0, 0, null);
        ImageIO.write(shown, "png", new File(name + ".png"));
    }
}
